"""The colours of plots and pages. A class has the same one wherever it appears."""

from colorsys import hls_to_rgb

INK, MUTED, FAINT, MIST = "#1c2433", "#5d6779", "#b4bcc9", "#e6e9ef"
# For whatever is not a class.
SLATE = "#4d5b75"
# The first two, which two classes get, stay apart under every common colour blindness.
_FIRST = (
    *("#2f6fd0", "#e2762b", "#1d9a78", "#9259c9", "#d6457a"),
    *("#c2a116", "#35aecb", "#8c5a3c", "#76a832", "#27336e"),
    *("#b3122e", "#f08fc8", "#0b5d33", "#7d7a12", "#22d3a6", "#6a12e8", "#ffb000", "#8f0a7a"),
    *("#8fb4ff", "#3ccf2e", "#ff8f7a", "#0a6b7d", "#e01ee0", "#4a2a10", "#b9a0e8", "#c9b28a"),
)
BLUE, ORANGE = _FIRST[:2]
_GOLDEN_RATIO = 0.618034


def class_colour(k: int) -> str:
    """Later classes go round the hues by the golden ratio, which never repeats one."""
    if k < len(_FIRST):
        return _FIRST[k]
    rgb = hls_to_rgb(k * _GOLDEN_RATIO % 1, (0.28, 0.66, 0.46)[k % 3], 0.68)
    return "#" + bytes(round(255 * part) for part in rgb).hex()


def poles(n_outputs: int, output: int) -> tuple[str, str]:
    """The colours of what lowers a score and of what raises it."""
    return (BLUE, ORANGE) if n_outputs == 1 else (MUTED, class_colour(output))
