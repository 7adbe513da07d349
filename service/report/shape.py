"""What one feature adds to the score, over its training distribution."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from core.arrays import Floats
from core.inspect.contributions import Explainer
from core.model.document import Model
from core.model.features import Feature
from service.report import canvas
from service.report.canvas import BLUE, COLOURS, FAINT, MIST, MUTED, ORANGE
from service.report.rulers import NumberRuler
from service.report.text import legible, percent

_CLASSES = 4
_CATEGORIES = 10
_STEPS = 1_000
# Where the bin of missing values sits, beyond the ruler's end.
_MISSING, _MISSING_WIDTH = 1.13, 0.07


def draw_shape(explainer: Explainer, position: int, output: int | None = None) -> Axes:
    """With many classes, `output` picks one; otherwise those that the feature moves most."""
    scorer = explainer.scorer
    model, term = scorer.model, scorer.terms[position]
    (side,) = term.sides
    feature, table, shares = side.axis.feature, term.table[side.level_of_bin], side.axis.shares
    moved = np.argsort(-(np.abs(table) * shares[:, None]).sum(axis=0), kind="stable")
    outputs = sorted(moved[:_CLASSES].tolist()) if output is None else [output]
    # A class keeps its colour from plot to plot, as long as there are enough of them.
    colours = [COLOURS[k] for k in outputs] if model.n_outputs <= len(COLOURS) else COLOURS
    axes = canvas.new_axes(legible(feature.name, 40))
    label = _effect_label(model, outputs)
    if feature.categories:
        handles = _bars(axes, feature, table[:, outputs], shares, list(colours))
        axes.set_xlabel(label)
    else:
        handles = _steps(axes, feature, table[:, outputs], list(colours))
        axes.set_ylabel(label)
    if model.classes and len(outputs) > 1:
        canvas.add_legend(axes, handles, [legible(model.classes[k], 20) for k in outputs])
    return axes


def _effect_label(model: Model, outputs: list[int]) -> str:
    if not model.classes:
        return f"effect on {legible(model.target, 22)}"
    if len(outputs) > 1:
        return "score towards each class"
    return f"score towards {legible(model.classes[outputs[0] if model.n_outputs > 1 else 1], 18)}"


def _steps(axes: Axes, feature: Feature, table: Floats, colours: list[str]) -> list[Artist]:
    ruler = NumberRuler(feature)
    bounds = np.array([0, *ruler.cuts, 1])
    levels = table[:-1]
    if len(levels) > _STEPS:
        bounds = np.linspace(0, 1, _STEPS + 1)
        levels = levels[ruler.bins_at(bounds[1:] - 0.5 / _STEPS)]

    bars = ruler.histogram()
    height = 0.24 / max(bars.max(), feature.missing_share)
    floor = {"transform": axes.get_xaxis_transform(), "color": MIST, "lw": 0, "zorder": 0}
    sides = np.linspace(0, 1, len(bars) + 1)
    axes.fill_between(sides, np.append(bars, 0) * height, step="post", **floor)  # type: ignore[arg-type]
    places, texts = ruler.ticks()
    gap = [_MISSING - _MISSING_WIDTH / 2, _MISSING + _MISSING_WIDTH / 2]
    if feature.missing_share:
        axes.fill_between(gap, feature.missing_share * height, **floor)  # type: ignore[arg-type]
        places, texts = [*places, _MISSING], [*texts, f"missing\n{percent(feature.missing_share)}"]

    axes.axhline(0, color=FAINT, lw=0.8, ls=(0, (3, 3)))
    handles: list[Artist] = []
    for own, missing, colour in zip(levels.T, table[-1], colours, strict=False):
        handles += axes.plot(bounds.repeat(2)[1:-1], own.repeat(2), color=colour, lw=1.8)
        if feature.missing_share:
            axes.plot(gap, [missing, missing], color=colour, lw=1.8)
    shown = np.append(levels, table[-1])
    low, high = (shown.min(), shown.max()) if np.ptp(shown) > 1e-280 else (-1, 1)
    axes.set_ylim(low - (high - low) * 0.36, high + (high - low) * 0.06)
    axes.set_xticks(places, texts)
    axes.set_xlim(0, gap[1] + 0.02 if feature.missing_share else 1)
    return handles


def _bars(
    axes: Axes, feature: Feature, table: Floats, shares: Floats, colours: list[str]
) -> list[Artist]:
    weight = np.abs(table[:-2]).sum(axis=1) * shares[:-2]
    chosen = np.lexsort((-shares[:-2], -weight))[:_CATEGORIES]
    slots = chosen[np.argsort(-table[chosen, 0], kind="stable")].tolist()
    names = [legible(feature.categories[slot], 24) for slot in slots]
    if feature.missing_share:
        slots, names = [*slots, -1], [*names, "(missing)"]

    rows, count = np.arange(len(slots)), table.shape[1]
    thickness = 0.66 / count
    handles: list[Artist] = []
    for i, own in enumerate(table[slots].T):
        colour = colours[i] if count > 1 else [ORANGE if value > 0 else BLUE for value in own]
        bars = axes.barh(rows + (i - (count - 1) / 2) * thickness, own, thickness, color=colour)
        handles.append(bars[0])
    beside = axes.get_yaxis_transform()
    for row, slot in enumerate(slots):
        axes.text(1.02, row, percent(shares[slot], 0), va="center", color=MUTED, transform=beside)
    heading = "share of rows"
    if len(chosen) < len(feature.categories):
        heading = f"top {len(chosen)} of {len(feature.categories):,} categories · {heading}"
    axes.text(1.1, 1.01, heading, ha="right", size=8, color=MUTED, transform=axes.transAxes)
    axes.axvline(0, color=FAINT, lw=0.8)
    canvas.name_rows(axes, names)
    return handles
