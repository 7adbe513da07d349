"""A model's report: one page that needs nothing else."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from markupsafe import Markup
from matplotlib.axes import Axes

from core.errors import NotFoundError, UnavailableError
from core.inspect.scorecard import CardRow, scorecard, why_no_scorecard
from core.model.document import Model
from core.model.scorer import Scorer
from core.model.terms import Term
from service.actions.context import Context
from service.actions.registry import Compiled
from service.report import figures, life, tables, terms
from service.report.call import Caller, predict_call
from service.report.plots import charts, diagnostics
from service.report.plots.boundary import draw_boundary
from service.report.plots.canvas import inline_svg
from service.report.plots.choose import plane
from service.report.plots.pair import draw_pair
from service.report.plots.shape import draw_shape
from service.report.templating import fill
from service.report.text import few
from service.store.models import Listing

# Plots are most of a report's cost. So many terms are drawn; pairs get so many of those places,
# and any that the features leave.
_DRAWN, _DRAWN_PAIRS = 8, 2
_VERSIONS = 8
_CARD_ROWS = 1_500
# Of importance and the boundary, which stand side by side, in inches.
_HEIGHT = 3.9


def report_page(context: Context, compiled: Compiled, caller: Caller) -> str:
    model, scorer = compiled.model, compiled.scorer
    qualities = figures.qualities(model)
    best = next(iter(qualities), None)
    baseline_rows, baseline = figures.baseline_for(model, best)
    shapes, pairs = _drawn_terms(scorer)
    features = tables.feature_entries(compiled.explainer)
    listed = {entry.name for entry in features}
    return fill(
        "report.html",
        caller,
        # Whole addresses, which still lead somewhere when the page has been saved.
        links=caller.url(""),
        model=model,
        qualities=qualities,
        leading=figures.leading(model, best),
        by_basis=figures.by_basis(model, baseline),
        baseline_rows=baseline_rows,
        weighted=figures.is_weighted(model),
        matrix=model.classes and model.diagnostics and figures.matrix(model, model.diagnostics),
        plots={name: _plot(draw, name) for name, draw in _drawings(compiled).items()},
        shapes=[_plot(partial(draw_shape, scorer, t), f"shape {i}") for i, t in enumerate(shapes)],
        heat_maps=[_plot(partial(draw_pair, scorer, t), f"pair {i}") for i, t in enumerate(pairs)],
        features=features,
        n_parts=len(scorer.axes) - len(model.features),
        unused=[name for name in model.features if name not in listed],
        pairs=tables.pair_entries(scorer),
        multiplies=terms.multiplies(scorer),
        start=float(scorer.baseline[0]) if scorer.n_outputs == 1 else None,
        card=_card(scorer),
        options=_options(model),
        call=predict_call(scorer, caller),
        **_life(context, model),
    )


def _drawn_terms(scorer: Scorer) -> tuple[list[Term], list[Term]]:
    """The largest terms of one axis, and the largest pairs."""
    shapes, pairs = (
        [term for term in terms.largest_first(own) if term.importance]
        for own in (scorer.terms[: len(scorer.axes)], scorer.pairs)
    )
    pairs = pairs[: max(_DRAWN_PAIRS, _DRAWN - len(shapes))]
    return shapes[: _DRAWN - len(pairs)], pairs


def _drawings(compiled: Compiled) -> dict[str, Callable[[], Axes]]:
    """The plots of the whole model, less those of which it has no record."""
    model, scorer, record = compiled.model, compiled.scorer, compiled.model.diagnostics
    axes = [scorer.axes[i] for i in plane(scorer)]
    drawings: dict[str, Callable[[], Axes]] = {
        "importance": partial(charts.draw_importance, compiled.explainer, _HEIGHT),
        "boundary": partial(draw_boundary, scorer, axes, None, _HEIGHT),
    }
    two = len(model.classes or ()) == 2
    recorded = (
        ("learning", charts.draw_learning_curve, model.learning_curve),
        ("calibration", diagnostics.draw_calibration, record and record.calibration),
        ("roc", diagnostics.draw_roc, two and record and record.roc),
        ("gains", diagnostics.draw_gains, two and record and record.gains),
    )
    return drawings | {name: partial(draw, model) for name, draw, has in recorded if has}


def _plot(draw: Callable[[], Axes], name: str) -> Markup:
    # matplotlib has escaped the text already.
    return Markup(inline_svg(draw, name))


def _card(scorer: Scorer) -> list[CardRow] | None:
    """None if the model has no scorecard, and empty if that is too long for a page."""
    if why_no_scorecard(scorer):
        return None
    rows = scorecard(scorer)
    return rows if len(rows) <= _CARD_ROWS else []


def _options(model: Model) -> dict[str, str]:
    """All that shaped the model and were not left at their defaults."""
    given = {"target": model.target} | model.recipe.model_dump(exclude_defaults=True)
    return {name: _option_text(value) for name, value in given.items()}


def _option_text(value: object) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return few(value, 200)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _life(context: Context, model: Model) -> dict[str, object]:
    """A model that is in use has its report even while the store is down."""
    found: dict[str, object] = {"life": None, "drift": None}
    with suppress(UnavailableError, NotFoundError):
        if model.name and model.version:
            newest, _ = context.models.listings(_VERSIONS, None, model.name)
            listings = list(map(Listing.model_validate_json, newest))
            found["life"] = life.life_of(context, model.name, listings, model.version)
        found["drift"] = life.drift_of(context, model.id)
    return found
