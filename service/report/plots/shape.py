"""What one feature, or one calendar part of a date, adds to the score."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from core.arrays import Floats
from core.model.scorer import Scorer
from core.model.terms import Side, Term
from service.report import terms
from service.report.colours import FAINT, MIST, MUTED, SLATE, class_colour, poles
from service.report.plots import canvas
from service.report.plots.rulers import NumberRuler
from service.report.text import distinct, legible, percent

_CLASSES = 4
_CATEGORIES = 10
_STEPS = 1_000
# Special and missing values stand beyond the ruler's end: so many, so far apart, and so wide.
_EXTRAS, _PITCH, _EXTRA_WIDTH = 4, 0.2, 0.08


def draw_shape(scorer: Scorer, term: Term, output: int | None = None) -> Axes:
    """With many classes, `output` picks one; otherwise those that the term moves most."""
    model, (side,) = scorer.model, term.sides
    outputs = terms.most_moved(term, _CLASSES) if output is None else [output]
    colours = list(map(class_colour, outputs)) if model.n_outputs > 1 else [SLATE]
    axes = canvas.new_axes(legible(side.axis.name, 46))
    if side.axis.categories:
        ends = _bars(axes, term, outputs, colours)
    else:
        ends = _steps(axes, side, term.table[:, outputs], colours)
    axis = axes.xaxis if side.axis.categories else axes.yaxis
    axis.set_ticks(*canvas.effect_ticks(*ends, terms.multiplies(scorer)))
    axis.set_label_text(terms.effect_label(model, outputs))
    if len(outputs) > 1:
        canvas.add_legend(axes, colours, terms.class_names(model, outputs))
    return axes


def _ends(effects: Floats) -> tuple[float, float]:
    """What an axis of these effects spans, zero included."""
    low, high = min(effects.min(), 0), max(effects.max(), 0)
    low, high = (low, high) if high - low > 1e-280 else (-1, 1)
    return low - (high - low) * 0.06, high + (high - low) * 0.06


def _steps(axes: Axes, side: Side, table: Floats, colours: list[str]) -> tuple[float, float]:
    """A step function, over a histogram of the training rows."""
    ruler = NumberRuler(side.axis)
    bounds, levels = np.array([0, *ruler.cuts, 1]), side.level_of_bin[: side.axis.n_ordinary]
    if len(levels) > _STEPS:
        bounds = np.linspace(0, 1, _STEPS + 1)
        levels = side.level_of_bin[ruler.bins_at(bounds[1:] - 0.5 / _STEPS)]
    starts = np.flatnonzero(np.diff(levels, prepend=-1))
    bounds, levels = np.append(bounds[starts], 1), levels[starts]
    extras = [i for i in terms.filled_levels(side) if side.levels[i].kind != "range"]
    extras = sorted(sorted(extras, key=lambda i: -side.shares[i])[:_EXTRAS])

    bars = ruler.histogram()
    height = 0.24 / (max([bars.max(), *side.shares[extras]]) or 1)
    floor: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "color": MIST, "lw": 0}
    sides = np.linspace(0, 1, len(bars) + 1)
    axes.fill_between(sides, np.append(bars, 0) * height, step="post", **floor)
    xs, ys = [bounds.repeat(2)[1:-1]], [table[levels].repeat(2, axis=0)]
    places, texts = ruler.ticks()
    if len(extras) > 1 and len(places) > 3:
        places, texts = places[::2], texts[::2]
    pitch = _PITCH * (1 + len(extras) / 8)
    for order, i in enumerate(extras):
        centre = 1 + pitch * (order + 0.8)
        span = centre - _EXTRA_WIDTH / 2, centre + _EXTRA_WIDTH / 2
        axes.fill_between(span, side.shares[i] * height, **floor)
        xs.append(np.array([np.nan, *span]))
        ys.append(table[[i, i, i]])
        name = side.levels[i].label.replace(" ", "\n", 1)
        places, texts = [*places, centre], [*texts, f"{name}\n{percent(side.shares[i])}"]

    end = 1 + pitch * (len(extras) + 0.1) if extras else 1
    canvas.add_guide(axes, [0, end], [0, 0])
    for own, colour in zip(np.concatenate(ys).T, colours, strict=True):
        axes.plot(np.concatenate(xs), own, color=colour, lw=1.8)
    low, high = _ends(np.concatenate(ys))
    axes.set_xticks(places, texts)
    axes.set(xlim=(0, end), ylim=(low - (high - low) * 0.28, high))
    feature = side.axis.feature
    axes.set_xlabel("%" if feature.notation == "percent" else legible(feature.unit or ""))
    return low - (high - low) * 0.2, high


def _bars(axes: Axes, term: Term, outputs: list[int], colours: list[str]) -> tuple[float, float]:
    (side,) = term.sides
    levels = terms.chief_levels(term, 0, _CATEGORIES)
    levels.sort(key=lambda i: (side.levels[i].kind == "missing", -term.table[i, outputs[0]]))
    table, rows = term.table[np.ix_(levels, outputs)], np.arange(len(levels))
    thickness = 0.66 / len(outputs)
    down, up = poles(term.table.shape[-1], outputs[0])
    for i, own in enumerate(table.T):
        colour = colours[i] if len(outputs) > 1 else [up if value > 0 else down for value in own]
        axes.barh(rows + (i - (len(outputs) - 1) / 2) * thickness, own, thickness, color=colour)
    beside: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "gid": canvas.BESIDE}
    for row, share in enumerate(side.shares[levels]):
        axes.text(1.02, row, percent(share, 0), va="center", color=MUTED, **beside)
    shown, total = sum(side.levels[i].kind == "category" for i in levels), side.axis.n_ordinary
    note = f"top {shown} of {total:,} categories, " * (shown < total)
    canvas.add_note(axes, f"{note}with the share of rows in each")
    axes.axvline(0, color=FAINT, lw=0.8)
    canvas.name_rows(axes, distinct((terms.level_name(side.levels[i]) for i in levels), 30))
    return axes.set_xlim(*_ends(table))
