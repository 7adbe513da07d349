"""The look that all plots share, and figures to bytes."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import Formatter, MaxNLocator

from service.report.options import Format
from service.report.text import tick_texts, width

INK, MUTED, FAINT, MIST = "#1c2433", "#5d6779", "#b4bcc9", "#e6e9ef"
# The first two, which two classes get, stay apart under every common colour blindness.
COLOURS = (
    *("#2f6fd0", "#e2762b", "#1d9a78", "#9259c9", "#d6457a"),
    *("#c2a116", "#35aecb", "#8c5a3c", "#76a832", "#27336e"),
)
BLUE, ORANGE = COLOURS[:2]
WIDTH, HEIGHT = 4.6, 3.0

_CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC"),
    *("WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("PingFang SC", "Hiragino Sans GB", "Arial Unicode MS", "Microsoft YaHei"),
)
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.image_inline": True,
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": MIST,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "legend.frameon": False,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.3,
}


class _Short(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return tick_texts([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        return tick_texts(list(values))


def new_axes(title: str, height: float = HEIGHT) -> Axes:
    axes = Figure(figsize=(WIDTH, height), layout="constrained").add_subplot()
    # The figure's title, unlike the axes', has the whole width however long the labels are.
    figure_of(axes).suptitle(title, x=0.01, ha="left", fontsize=10.5, fontweight="bold")
    number_ticks(axes.xaxis)
    number_ticks(axes.yaxis)
    return axes


def number_ticks(axis: Axis) -> None:
    axis.set_major_locator(round_numbers())
    axis.set_major_formatter(_Short())


def round_numbers(most: int = 5, integer: bool = False) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 2.5, 5, 10], integer=integer)


def figure_of(axes: Axes) -> Figure:
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def add_legend(axes: Axes, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """Below the plot, in as many columns as fit."""
    columns = max(1, 60 // (max(map(width, names)) + 6))
    figure_of(axes).legend(handles, names, loc="outside lower center", ncols=columns)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """For horizontal bars at 0, 1, ..., from the top down."""
    # Or one or two bars would swell to fill the plot.
    spare = max(0, 3 - len(names)) / 2
    axes.set_yticks(range(len(names)), names, color=INK)
    axes.set_ylim(len(names) - 0.4 + spare, -0.6 - spare)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def say(axes: Axes, message: str) -> None:
    """In place of a plot that would be empty."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, message, ha="center", color=MUTED, transform=axes.transAxes)


def render(draw: Callable[[], Axes], form: Format, salt: str = "plot") -> bytes:
    """The style is global to matplotlib, which is safe as a helper runs one task at a time."""
    style: dict[Any, Any] = _STYLE | {"font.family": _fonts(), "svg.hashsalt": salt}
    file = io.BytesIO()
    with matplotlib.rc_context(style), warnings.catch_warnings():
        # Glyphs that no font has, and cramped layouts, are no fault of the server's.
        warnings.simplefilter("ignore", UserWarning)
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type") if form == "svg" else ())
        figure_of(draw()).savefig(file, format=form, dpi=180, metadata=unsigned)
    if form == "png":
        return file.getvalue()
    # The document type names a file on another host, which strict XML parsers refuse or fetch.
    return re.sub(rb"<!DOCTYPE[^>]*>\n", b"", file.getvalue(), count=1)


def inline_svg(draw: Callable[[], Axes], name: str) -> str:
    """An element that scales to its place in a page. `name` keeps its ids apart from others'."""
    svg = render(draw, "svg", name).decode()
    svg = re.sub(r'^.*?<svg [^>]*(viewBox="[^"]*")[^>]*>', r"<svg \1>", svg, count=1, flags=re.S)
    return re.sub(r'<g id="[^"]*"', "<g", svg)


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *[name for name in _CJK_FONTS if name in installed][:1], "sans-serif"]
