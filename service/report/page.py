"""A model's report: one page that needs nothing else."""

from collections.abc import Callable
from functools import partial

from markupsafe import Markup
from matplotlib.axes import Axes

from service.actions.registry import Compiled
from service.report import charts, tables
from service.report.boundary import draw_boundary
from service.report.call import Caller, predict_call
from service.report.canvas import inline_svg
from service.report.shape import draw_shape
from service.report.templating import fill

_SHAPES = 6
# Of the two plots that stand side by side, in inches.
_PAIR_HEIGHT = 3.8


def report_page(compiled: Compiled, caller: Caller) -> str:
    model, explainer = compiled.model, compiled.writer.explainer
    ranking, diagnostics = explainer.ranking(), model.diagnostics if model.classes else None
    used = [j for j in ranking if explainer.importances[j] > 0]
    drawings: dict[str, Callable[[], Axes]] = {
        "learning": partial(charts.draw_learning_curve, model),
        "importance": partial(charts.draw_importance, explainer, _PAIR_HEIGHT),
        "boundary": partial(draw_boundary, explainer, ranking[:2], None, _PAIR_HEIGHT),
    }
    if diagnostics:
        drawings["calibration"] = partial(charts.draw_calibration, model, diagnostics)
    return fill(
        "report.html",
        model=model,
        used=len(used),
        scores=tables.scores(model),
        matrix=diagnostics and tables.matrix(model, diagnostics),
        rules=tables.rules(model),
        plots={name: _plot(draw, name) for name, draw in drawings.items()},
        shapes=[_plot(partial(draw_shape, explainer, j), f"shape {j}") for j in used[:_SHAPES]],
        recipe=model.recipe.model_dump(exclude_defaults=True, exclude={"algorithm", "trace"}),
        call=predict_call(model, caller),
    )


def _plot(draw: Callable[[], Axes], name: str) -> Markup:
    # matplotlib has escaped the text already.
    return Markup(inline_svg(draw, name))
