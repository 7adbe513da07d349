"""From a caller's options to the plot that they describe."""

from difflib import get_close_matches

from matplotlib.axes import Axes

from core.errors import InvalidInputError, listed, quoted
from core.model.document import Model
from core.model.labels import label_text
from service.actions.inspect import read_labelled
from service.actions.registry import Compiled
from service.cells.categories import Vocabulary
from service.formats.reader import Upload
from service.limits import Limits
from service.options.inspecting import EvaluateOptions
from service.options.reading import ReadOptions
from service.report.boundary import Points, draw_boundary
from service.report.charts import draw_importance, draw_learning_curve
from service.report.options import BoundaryOptions, Kind, PlotOptions, PointsOptions
from service.report.shape import draw_shape


def draw(compiled: Compiled, kind: Kind, options: PlotOptions) -> Axes:
    model = compiled.model
    if kind == "learning-curve":
        return draw_learning_curve(model)
    explainer = compiled.first(options.n_estimators).writer.explainer
    if kind == "importance":
        return draw_importance(explainer)
    if kind == "boundary":
        return draw_boundary(explainer, _plane(compiled, options))
    position = _position(model, options.feature) if options.feature else explainer.ranking()[0]
    return draw_shape(explainer, position, _output(model, options.class_name))


def draw_with_points(
    compiled: Compiled, upload: Upload, options: PointsOptions, limits: Limits
) -> Axes:
    """The table needs only the target and the plotted features, unless its columns are unnamed."""
    model, positions = compiled.model, _plane(compiled, options)
    explainer = compiled.first(options.n_estimators).writer.explainer
    if not _is_positional(upload):
        columns = [model.columns[j] for j in positions]
        narrow = {"columns": columns, "features": [c.name for c in columns], "stumps": []}
        compiled = Compiled(model.model_copy(update=narrow))
    reading = EvaluateOptions(**options.model_dump(include=set(ReadOptions.model_fields)))
    encoded, target = read_labelled(compiled, upload, reading, limits)
    rows = [compiled.model.features.index(model.features[j]) for j in positions]
    return draw_boundary(explainer, positions, Points(encoded.values[rows], target.values))


def _is_positional(upload: Upload) -> bool:
    rows = upload.json.rows if upload.json and upload.json.columns is None else None
    return isinstance(rows, list) and any(isinstance(row, list) for row in rows[:1])


def _plane(compiled: Compiled, options: BoundaryOptions) -> list[int]:
    """The whole model chooses the defaults, so the axes stay put as `n_estimators` changes."""
    model = compiled.model
    given = [_position(model, name) if name else None for name in (options.x, options.y)]
    if given[0] is not None and given[0] == given[1]:
        raise InvalidInputError(f"x and y are both {quoted(options.x)}; choose two features.")
    spare = (j for j in compiled.writer.explainer.ranking() if j not in given)
    chosen = [next(spare, None) if j is None else j for j in given]
    return [j for j in chosen if j is not None]


def _position(model: Model, name: str) -> int:
    if name in model.features:
        return model.features.index(name)
    nearest = get_close_matches(name[:200], [known[:200] for known in model.features], n=1)
    hint = f"did you mean {quoted(nearest[0])}?" if nearest else f"it has {listed(model.features)}."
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
