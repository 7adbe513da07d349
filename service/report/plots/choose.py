"""From a caller's options to the plot that they describe."""

import operator
from collections import defaultdict
from collections.abc import Callable
from difflib import get_close_matches

from matplotlib.axes import Axes

from core.errors import InvalidInputError, listed, quoted
from core.model.axes import Axis
from core.model.document import Model
from core.model.labels import label_text
from core.model.scorer import Scorer
from core.model.terms import Term
from service.actions.registry import Compiled
from service.cells.categories import Vocabulary
from service.formats.reader import Upload
from service.limits import Limits
from service.report import terms
from service.report.options import OPTIONS, Kind, PlotOptions, PointsOptions
from service.report.plots.boundary import draw_boundary
from service.report.plots.charts import draw_importance, draw_learning_curve
from service.report.plots.diagnostics import draw_calibration, draw_gains, draw_roc
from service.report.plots.pair import draw_pair
from service.report.plots.points import read_points
from service.report.plots.shape import draw_shape

_OF_THE_RECORD: dict[Kind, Callable[[Model], Axes]] = {
    "learning-curve": draw_learning_curve,
    "calibration": draw_calibration,
    "roc": draw_roc,
    "gains": draw_gains,
}


def draw(compiled: Compiled, kind: Kind, options: PlotOptions) -> Axes:
    """The whole model chooses the defaults, so they stay put as `n_estimators` changes."""
    taken = [*OPTIONS.get(kind, ()), "format"]
    if stray := [name for name, value in options if value and name not in taken]:
        raise InvalidInputError(
            f"The {kind} plot has no option {quoted(stray[0])}; it takes {listed(taken)}."
        )
    if kind in _OF_THE_RECORD:
        return _OF_THE_RECORD[kind](compiled.model)
    whole, cut = compiled.scorer, compiled.first(options.n_estimators)
    scorer, output = cut.scorer, _output(compiled.model, options.class_name)
    if kind == "importance":
        return draw_importance(cut.explainer)
    if kind == "boundary":
        return draw_boundary(scorer, [scorer.axes[i] for i in plane(whole, options.x, options.y)])
    if kind == "pair":
        place, across = _pair(whole, options.x, options.y)
        return draw_pair(scorer, scorer.pairs[place], across, output)
    place = _place(whole, options.feature) if options.feature else _ranked(whole)[0]
    return draw_shape(scorer, scorer.terms[place], output)


def draw_with_points(
    compiled: Compiled, upload: Upload, options: PointsOptions, limits: Limits
) -> Axes:
    scorer = compiled.first(options.n_estimators).scorer
    axes = [scorer.axes[i] for i in plane(compiled.scorer, options.x, options.y)]
    return draw_boundary(scorer, axes, read_points(compiled.model, axes, upload, options, limits))


def plane(scorer: Scorer, x: str | None = None, y: str | None = None) -> list[int]:
    """The places of the axes across and upwards; by default, those that matter most."""
    given = [_place(scorer, name) if name else None for name in (x, y)]
    if given[0] is not None and given[0] == given[1]:
        raise InvalidInputError(f"x and y are both {quoted(x)}; choose two features.")
    spare = (i for i in _ranked(scorer) if i not in given)
    chosen = [next(spare, None) if i is None else i for i in given]
    return [i for i in chosen if i is not None]


def _ranked(scorer: Scorer) -> list[int]:
    """The places of the axes, by the importance of their own terms and half that of their pairs."""
    sizes: dict[Axis, float] = defaultdict(float)
    for term in scorer.terms:
        for side in term.sides:
            sizes[side.axis] += term.importance / len(term.sides)
    return sorted(range(len(scorer.axes)), key=lambda i: -sizes[scorer.axes[i]])


def _pair(scorer: Scorer, x: str | None, y: str | None) -> tuple[int, int]:
    """The place of a pair, and which of its sides is `x`. Of several that fit, the largest.

    A date's bare name also stands for its calendar parts, where no pair has the date itself.
    """
    pairs = scorer.pairs
    if not pairs:
        raise InvalidInputError(
            "This model has no pairs; the boundary plot shows any two features together."
        )
    wanted = [scorer.axes[_place(scorer, name)] if name else None for name in (x, y)]

    def fitting(is_like: Callable[[Axis, Axis], bool]) -> list[tuple[int, int]]:
        return [
            (place, across)
            for place, pair in enumerate(pairs)
            for across in (0, 1)
            if all(
                axis is None or is_like(axis, pair.sides[i].axis)
                for axis, i in zip(wanted, (across, 1 - across), strict=True)
            )
        ]

    found = fitting(operator.is_) or fitting(_covers)
    if not found:
        asked = " and ".join(quoted(name) for name in (x, y) if name)
        raise InvalidInputError(f"The model has no pair of {asked}; it has {_listed(pairs)}.")
    if x and y and len(found) > 1:
        candidates = [pairs[place] for place in dict(found)]
        raise InvalidInputError(
            f"{quoted(x)} and {quoted(y)} fit {_listed(candidates)}; name the calendar part too."
        )
    return max(found, key=lambda fit: pairs[fit[0]].importance)


def _covers(named: Axis, axis: Axis) -> bool:
    return named is axis or (not named.part and named.position == axis.position)


def _listed(pairs: list[Term]) -> str:
    return listed(list(map(terms.name_of, terms.largest_first(pairs))))


def _place(scorer: Scorer, name: str) -> int:
    """Of a feature or a calendar part, among the axes."""
    names = [axis.name for axis in scorer.axes]
    if name in names:
        return names.index(name)
    nearest = get_close_matches(name[:200], [known[:200] for known in names], n=1)
    hint = f"did you mean {quoted(nearest[0])}?" if nearest else f"it has {listed(names)}."
    raise InvalidInputError(f"The model has no feature {quoted(name)}; {hint}")


def _output(model: Model, class_name: str | None) -> int | None:
    if not class_name:
        return None
    if not model.classes or model.n_outputs == 1:
        raise InvalidInputError("class_name applies only to a model of more than two classes.")
    found = Vocabulary(model.classes).find(class_name)
    if not found < len(model.classes):
        known = listed(list(map(label_text, model.classes)))
        raise InvalidInputError(f"The model has no class {quoted(class_name)}; it has {known}.")
    return int(found)
