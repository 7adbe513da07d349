"""Each term of a model as a table of text, with the numbers that /shapes gives."""

import math
from dataclasses import dataclass
from urllib.parse import urlencode

import numpy as np

from core.arrays import Floats
from core.inspect.contributions import Explainer
from core.model.scorer import Scorer
from core.model.terms import Term
from service.report import terms
from service.report.colours import SLATE, poles
from service.report.text import amount, percent

# What keeps a page to a few megabytes: the cells of all tables of features, or of pairs; the rows
# of a feature's table; the levels along a side of a pair; and the classes side by side.
_CELLS, _ROWS, _SIDE, _CLASSES = 36_000, 300, 20, 26
_SHADES = 5

# Text, and a shade from -5 to 5.
Cell = tuple[str, int]


@dataclass(frozen=True)
class Table:
    """`colours` are those of negative and positive shades."""

    caption: str
    head: list[str]
    rows: list[tuple[str, list[Cell]]]
    colours: tuple[str, str]


@dataclass(frozen=True)
class Entry:
    """A term, with no tables if the page had no room left. `plot` is the route that draws it."""

    name: str
    importance: float
    plot: str
    tables: list[Table]


def feature_entries(explainer: Explainer) -> list[Entry]:
    """The features in use, most important first, each followed by its calendar parts."""
    scorer, sized = explainer.scorer, []
    parts = scorer.terms[len(scorer.model.features) : len(scorer.axes)]
    for j in explainer.ranking():
        if explainer.importances[j] or scorer.terms[j].table.any():
            sized.append((scorer.terms[j], float(explainer.importances[j])))
            sized += [(part, part.importance) for part in parts if part.sides[0].axis.position == j]
    return _entries(scorer, sized)


def pair_entries(scorer: Scorer) -> list[Entry]:
    return _entries(scorer, [(term, term.importance) for term in terms.largest_first(scorer.pairs)])


def _entries(scorer: Scorer, sized: list[tuple[Term, float]]) -> list[Entry]:
    entries, room = [], _CELLS
    for term, importance in sized:
        names = [side.axis.name for side in term.sides]
        if len(names) == 1:
            plot, tabulate = "shape?" + urlencode({"feature": names[0]}), _shape_tables
        else:
            plot, tabulate = "pair?" + urlencode({"x": names[0], "y": names[1]}), _pair_tables
        tables = tabulate(scorer, term) if room > 0 else []
        # A table's frame takes as much of the page as about thirty cells.
        room -= sum(30 + len(table.head) * len(table.rows) for table in tables)
        entries.append(Entry(terms.name_of(term), importance, plot, tables))
    return entries


def _shape_tables(scorer: Scorer, term: Term) -> list[Table]:
    model, (side,) = scorer.model, term.sides
    levels, outputs = terms.chief_levels(term, 0, _ROWS), terms.most_moved(term, _CLASSES)
    effects = term.table[np.ix_(levels, outputs)]
    facts = {"Rows": list(map(percent, side.shares[levels].tolist()))}
    if model.n_outputs == 1 and (means := side.target_means()) is not None:
        name = f"Rate of {terms.class_names(model, [1])[0]}" if model.classes else "Mean target"
        write = percent if model.classes else amount
        facts[name] = ["" if math.isnan(m) else write(m) for m in means[levels, 0].tolist()]
    if terms.multiplies(scorer):
        facts["Factor"] = [f"×{amount(math.exp(min(e, 700)))}" for e in effects[:, 0].tolist()]
    rows = [
        (terms.level_name(side.levels[i]), [*((fact, 0) for fact in own), *cells])
        for i, cells, *own in zip(levels, _cells(effects), *facts.values(), strict=True)
    ]
    many = model.n_outputs > 1
    head = ["Value", *facts, *(terms.class_names(model, outputs) if many else ["Adds"])]
    caption = _caption(scorer, term, outputs, [levels])
    return [Table(caption, head, rows, ("transparent", SLATE) if many else poles(1, 0))]


def _pair_tables(scorer: Scorer, term: Term) -> list[Table]:
    """A table for each of three classes, but of more only for the one most affected."""
    levels = [terms.chief_levels(term, dimension, _SIDE) for dimension in (0, 1)]
    rows, columns = (
        [terms.level_name(side.levels[i], 6) for i in own]
        for side, own in zip(term.sides, levels, strict=True)
    )
    corner = " ↓  ".join(side.axis.name for side in term.sides) + " →"
    return [
        Table(
            _caption(scorer, term, [k], levels),
            [corner, *columns],
            list(zip(rows, _cells(term.table[..., k][np.ix_(*levels)]), strict=True)),
            poles(scorer.n_outputs, k),
        )
        for k in terms.most_moved(term, 3 if scorer.n_outputs == 3 else 1)
    ]


def _caption(scorer: Scorer, term: Term, outputs: list[int], levels: list[list[int]]) -> str:
    label = terms.effect_label(scorer.model, outputs)
    caption = f"The {label}{', as the logarithm of a factor' * terms.multiplies(scorer)}."
    if len(outputs) < scorer.n_outputs > 3:
        caption += f" Of {scorer.n_outputs} classes, the most affected."
    for side, shown in zip(term.sides, levels, strict=True):
        if len(shown) < (total := len(terms.filled_levels(side))):
            which = "that matter most" if side.axis.categories else "at even steps"
            caption += f" Of {total:,} bins of {side.axis.name}, the {len(shown)} {which}."
    return caption


def _cells(effects: Floats) -> list[list[Cell]]:
    """With equally many decimals, which give the largest number three digits."""
    reach = float(np.abs(effects).max(initial=0)) or 1.0
    decimals = max(0, 2 - math.floor(math.log10(reach)))
    style = f"+z,.{decimals}f" if 1e-4 < reach < 1e12 else "+z.3g"
    shades = np.rint(effects / reach * _SHADES).astype(int).tolist()
    return [
        [(format(effect, style), shade) for effect, shade in zip(*own, strict=True)]
        for own in zip(effects.tolist(), shades, strict=True)
    ]
