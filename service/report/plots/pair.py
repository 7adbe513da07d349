"""What a pair adds beyond its two features' own shapes, as a heat map of their levels."""

import math
import re

import numpy as np
from matplotlib.axes import Axes

from core.model.calendar import part_text
from core.model.notation import value_text
from core.model.scorer import Scorer
from core.model.terms import Side, Term
from service.report import terms
from service.report.colours import INK, MUTED, poles
from service.report.plots import canvas
from service.report.text import abbreviated, distinct, legible

HEIGHT = 3.9
_GROUPS, _RANGES = 14, 300
_TICKS = 7
_PIXELS, _COARSE = 360, 24


def draw_pair(scorer: Scorer, term: Term, across: int = 0, output: int | None = None) -> Axes:
    """`across` says which of the two sides runs across."""
    model, order = scorer.model, (1 - across, across)
    (output,) = terms.most_moved(term, 1) if output is None else (output,)
    levels = [
        terms.chief_levels(term, d, _GROUPS if side.axis.categories else _RANGES)
        for d, side in enumerate(term.sides)
    ]
    cells = np.ix_(*levels)
    effects, shares = (a[cells].transpose(order) for a in (term.table[..., output], term.shares))
    # A cell that no row fills may hold a large number, which would leave the rest pale.
    reach = np.abs(effects[shares > 0]).max(initial=0) or 1
    down, up = poles(model.n_outputs, output)
    shades = canvas.shades_between(-reach, reach, down, canvas.PALE, up)

    axes = canvas.new_axes(terms.short_name(term, 44), HEIGHT)
    up_pixels, across_pixels = (math.ceil(_PIXELS / count) for count in effects.shape)
    extent = 0, effects.shape[1], 0, effects.shape[0]
    canvas.paint(axes, shades.to_rgba(effects), extent, (up_pixels, across_pixels))
    note = "on top of what each adds alone"
    # In a fine grid most cells are empty, and take their numbers from their neighbours.
    if max(effects.shape) <= _COARSE and not shares.all():
        rows, columns = np.nonzero(shares == 0)
        axes.plot(columns + 0.5, rows + 0.5, ".", color=MUTED, ms=2)
        note += " · dots: no training rows"
    canvas.add_note(axes, note)
    for axis, dimension in zip((axes.yaxis, axes.xaxis), order, strict=True):
        side, shown = term.sides[dimension], levels[dimension]
        canvas.set_ticks(axis, _ticks(side, shown))
        name, total = side.axis.name, len(terms.filled_levels(side))
        whole = len(shown) == total
        label = (
            legible(name, 32) if whole else f"{legible(name, 16)} ({len(shown)} of {total:,} bins)"
        )
        axis.set_label_text(label, color=INK)
    ticks = canvas.effect_ticks(-reach, reach, terms.multiplies(scorer))
    canvas.add_scale(axes, shades, ticks, terms.effect_label(model, [output]))
    return axes


def _ticks(side: Side, shown: list[int]) -> canvas.Ticks:
    """Ranges are marked at some of the edges between them, and any other level at its middle."""
    levels, part = [side.levels[i] for i in shown], side.axis.part
    ranges = sum(level.kind == "range" for level in levels) if part != "weekday" else 0
    every = math.ceil(ranges / _TICKS) or 1
    # The last edge keeps clear of the names that follow the ranges.
    last = ranges - (every // 2 if ranges < len(levels) else 0)
    ticks: dict[float, str] = {}
    for place, level in enumerate(levels):
        if place >= ranges or ranges == 1:
            name = terms.level_name(level, 2)
            ticks[place + 0.5] = abbreviated(name.removeprefix("a ")) if part else name
        elif level.lower is not None and place % every == 0 and place < last:
            if part:
                ticks[place] = abbreviated(part_text(part, level.lower + 1))
            else:
                ticks[place] = value_text(side.axis.feature, level.lower)
    texts = list(ticks.values())
    days = [re.sub(r" \d\d:\d\d:\d\d$", "", text) for text in texts]
    by_day = side.axis.feature.type == "date" and len(set(days)) == len(days)
    return list(ticks), distinct(days if by_day else texts, 22)
