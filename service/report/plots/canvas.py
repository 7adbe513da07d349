"""The look that all plots share, and figures to bytes."""

import io
import math
import re
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colorizer import Colorizer
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import LogLocator, MaxNLocator
from matplotlib.typing import ColorType

from core.arrays import Floats, Ints
from service.report.colours import FAINT, INK, MIST, MUTED
from service.report.options import Format
from service.report.text import tick_texts, width

# Places on an axis, and their texts.
Ticks = tuple[list[float], list[str]]

# The middle of a scale of colours.
PALE = "#f7f5f2"
# Marks a text that stands in the right margin.
BESIDE = "beside"
# In inches.
WIDTH, HEIGHT = 4.6, 3.0
_LINE = 0.17
_DASHED = (0, (3, 3))

_CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC"),
    *("WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("PingFang SC", "Hiragino Sans GB", "Arial Unicode MS", "Microsoft YaHei"),
)
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "font.sans-serif": ["DejaVu Sans"],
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
    "legend.borderaxespad": 0,
    "legend.fontsize": 8.5,
    "legend.title_fontsize": 8.5,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.0,
}


def new_axes(title: str, height: float = HEIGHT) -> Axes:
    figure = Figure(figsize=(WIDTH, height))
    figure.text(0.01, 1 - 0.2 / height, title, size=10.5, weight="bold")
    return figure.add_subplot(xticks=[], yticks=[])


def add_note(axes: Axes, note: str) -> None:
    """A small line under the title."""
    figure = figure_of(axes)
    figure.text(0.01, 1 - 0.37 / figure.get_figheight(), note, size=8, color=MUTED)


def add_guide(axes: Axes, xs: Sequence[float], ys: Sequence[float]) -> None:
    """A dashed line to compare with."""
    axes.plot(xs, ys, color=FAINT, lw=0.9, ls=_DASHED, zorder=1)


def number_ticks(low: float, high: float, integer: bool = False) -> Ticks:
    found = round_numbers(5, integer).tick_values(low, high)
    values = [float(value) for value in found if low <= value <= high]
    return values, tick_texts(values)


def effect_ticks(low: float, high: float, multiplies: bool) -> Ticks:
    """Under a log link, effects are marked with the round factors that they stand for."""
    if not multiplies or max(-low, high) > 20:
        return number_ticks(low, high)
    least, most = math.exp(low), math.exp(high)
    if high - low < 2:
        factors = [factor for factor in number_ticks(least, most)[0] if factor > 0]
    else:
        spaced = LogLocator(subs=(1, 2, 5) if high - low < 5 else (1,), numticks=12)
        factors = [float(f) for f in spaced.tick_values(least, most) if least <= f <= most]
    return list(map(math.log, factors)), [f"×{factor:g}" for factor in factors]


def set_ticks(axis: Axis, ticks: Ticks) -> None:
    """Names that would run into each other are slanted."""
    axis.set_ticks(*ticks)
    if axis is axis.axes.xaxis and max(map(width, ticks[1]), default=0) * len(ticks[1]) > 40:
        for label in axis.get_ticklabels():
            label.set(rotation=35, ha="right", rotation_mode="anchor", size=8)


def round_numbers(most: int = 5, integer: bool = False) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 2.5, 5, 10], integer=integer)


def figure_of(axes: Axes) -> Figure:
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def add_legend(
    axes: Axes, colours: Sequence[ColorType], names: Sequence[str], title: str | None = None
) -> None:
    """Below the plot, in as many columns as fit."""
    columns = max(1, 70 // (max(map(width, names)) + 5))
    swatches = [Patch(facecolor=colour, edgecolor=MIST, lw=0.5) for colour in colours]
    figure_of(axes).legend(swatches, names, loc="lower center", ncols=columns, title=title)


def add_scale(axes: Axes, shades: Colorizer, ticks: Ticks, title: str) -> None:
    """A legend for colours that stand for numbers."""
    if ticks[0]:
        add_legend(axes, list(map(tuple, shades.to_rgba(np.array(ticks[0])))), ticks[1], title)


def shades_between(low: float, high: float, *colours: str) -> Colorizer:
    return Colorizer(LinearSegmentedColormap.from_list("", colours, 255), Normalize(low, high))


def paint(
    axes: Axes,
    colours: Floats,
    extent: tuple[float, float, float, float],
    sizes: tuple[Ints | int, Ints | int],
) -> None:
    """Fill the plot with rows of cells, the lowest first, whose `sizes` are in pixels.

    Some viewers smooth an image as they scale it, so a cell is never just one pixel.
    """
    pixels = np.rint(colours * 255).astype(np.uint8).repeat(sizes[0], 0).repeat(sizes[1], 1)
    axes.imshow(pixels, origin="lower", extent=extent, aspect="auto", interpolation="none")
    axes.set(xlim=extent[:2], ylim=extent[2:])
    axes.spines[:].set_visible(False)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """For horizontal bars at 0, 1, ..., from the top down."""
    # Or one or two bars would swell to fill the plot.
    spare = max(0, 4 - len(names)) / 2
    axes.set_yticks(range(len(names)), names, color=INK)
    axes.set_ylim(len(names) - 0.4 + spare, -0.6 - spare)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def say(axes: Axes, message: str) -> Axes:
    """In place of a plot that would be empty."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, message, ha="center", color=MUTED, transform=axes.transAxes)
    return axes


def render(draw: Callable[[], Axes], form: Format, salt: str = "plot") -> bytes:
    """The style is global to matplotlib, which is safe as a helper runs one task at a time."""
    style: dict[Any, Any] = _STYLE | {"font.family": _fonts(form), "svg.hashsalt": salt}
    file = io.BytesIO()
    with matplotlib.rc_context(style), warnings.catch_warnings():
        # Glyphs that no font has, and cramped layouts, are no fault of the server's.
        warnings.simplefilter("ignore", UserWarning)
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type") if form == "svg" else ())
        axes = draw()
        _make_room(axes)
        figure_of(axes).savefig(file, format=form, dpi=180, metadata=unsigned)
    if form == "png":
        return file.getvalue()
    # The document type names a file on another host, which strict XML parsers refuse or fetch.
    return re.sub(rb"<!DOCTYPE[^>]*>\n", b"", file.getvalue(), count=1)


def _make_room(axes: Axes) -> None:
    """Set the margins by the text in them. matplotlib's layout engines double a plot's cost."""
    figure, across = figure_of(axes), axes.get_xticklabels()
    left = 0.14 + max(map(_inches, axes.get_yticklabels()), default=0)
    left += 1.3 * _LINE * bool(axes.get_ylabel())
    bottom = 0.12 + 1.2 * _LINE * bool(axes.get_xlabel())
    right = 0.5 if any(text.get_gid() == BESIDE for text in axes.texts) else 0.2
    if across and (slant := math.radians(across[0].get_rotation())):
        bottom += _LINE + max(map(_inches, across)) * math.sin(slant)
        left = max(left, max(map(_inches, across[:2])) * math.cos(slant) - 0.1)
    else:
        bottom += _LINE * max((label.get_text().count("\n") + 1 for label in across), default=0)
    for legend in figure.legends:
        bottom += legend.get_window_extent().height / figure.dpi + 0.06
    top = 0.18 + _LINE * len(figure.texts)
    # The figure grows, rather than the plot shrinks, if there is much text.
    height = figure.get_figheight()
    if (lack := 1.5 - (height - top - bottom)) > 0:
        for text in figure.texts:
            text.set_y((text.get_position()[1] * height + lack) / (height + lack))
        figure.set_figheight(height := height + lack)
    figure.subplots_adjust(
        min(left / WIDTH, 0.7), bottom / height, 1 - right / WIDTH, 1 - top / height
    )


def _inches(label: Text) -> float:
    measure = text_to_path.get_text_width_height_descent
    return measure(label.get_text(), label.get_fontproperties(), False)[0] / 72


def inline_svg(draw: Callable[[], Axes], name: str) -> str:
    """An element that scales to its place in a page. `name` keeps its ids apart from others'."""
    svg = render(draw, "svg", name).decode()
    svg = re.sub(r'^.*?<svg [^>]*(viewBox="[^"]*")[^>]*>', r"<svg \1>", svg, count=1, flags=re.S)
    return re.sub(r'<g id="[^"]*"', "<g", svg)


@cache
def _fonts(form: Format) -> list[str]:
    """Whoever shows an SVG has fonts of their own."""
    if form == "svg":
        return ["sans-serif"]
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *[name for name in _CJK_FONTS if name in installed][:1], "sans-serif"]
