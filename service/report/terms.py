"""How plots and pages speak of a model's terms."""

from collections.abc import Iterable

import numpy as np

from core.model.document import Model
from core.model.links import Log
from core.model.scorer import Scorer
from core.model.terms import Level, Side, Term
from service.report.text import distinct, few, legible, printable, width


def name_of(term: Term) -> str:
    return " × ".join(side.axis.name for side in term.sides)


def short_name(term: Term, room: int) -> str:
    """Each side of a pair keeps half the room, and takes what the other leaves."""
    names = [side.axis.name for side in term.sides]
    return " × ".join(distinct(names, max(room // 2, room - min(map(width, names)))))


def level_name(level: Level, most: int = 12) -> str:
    """Missing values are in brackets, as a category may be called "missing"."""
    if level.kind == "category":
        return few(level.categories, most)
    return f"({level.label})" if level.kind == "missing" else printable(level.label)


def largest_first(terms: Iterable[Term]) -> list[Term]:
    return sorted(terms, key=lambda term: -term.importance)


def filled_levels(side: Side) -> list[int]:
    """All but the levels that add nothing because training never met them."""
    return [i for i, level in enumerate(side.levels) if level.kind == "range" or side.shares[i]]


def chief_levels(term: Term, dimension: int, most: int) -> list[int]:
    """The filled levels of one side, in order. Of too many ranges, some are taken at even steps;
    of too many categories, those that move the most rows most."""
    side = term.sides[dimension]
    filled = np.array(filled_levels(side))
    if not side.axis.categories:
        ranges = sum(level.kind == "range" for level in side.levels)
        spread = np.linspace(0, ranges - 1, min(ranges, most)).round().astype(int)
        return [*spread.tolist(), *filled[ranges:][-most:].tolist()]
    effects = np.abs(term.table).sum(axis=-1) * term.shares
    weights = np.moveaxis(effects, dimension, 0).reshape(len(side), -1).sum(axis=1)
    return sorted(filled[np.lexsort((-side.shares[filled], -weights[filled]))[:most]].tolist())


def most_moved(term: Term, most: int) -> list[int]:
    """The outputs on which the term has the largest mean effect, in the classes' order."""
    effects = np.tensordot(term.shares, np.abs(term.table), len(term.sides))
    return sorted(np.argsort(-effects, kind="stable")[:most].tolist())


def multiplies(scorer: Scorer) -> bool:
    """Whether an entry e of a term multiplies the prediction by exp(e)."""
    return isinstance(scorer.loss.link, Log)


def effect_label(model: Model, outputs: list[int]) -> str:
    if not model.classes:
        return f"effect on {legible(model.target, 22)}"
    if len(outputs) > 1:
        return "score towards each class"
    return f"score towards {class_names(model, outputs if model.n_outputs > 1 else [1])[0]}"


def class_names(model: Model, positions: Iterable[int]) -> list[str]:
    """Shortened among all the classes, so that a class reads the same in every plot."""
    names = distinct(model.classes or [], 22)
    return [names[k] for k in positions]
