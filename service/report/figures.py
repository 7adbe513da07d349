"""A model's quality as text: its figures on each set of rows, and its confusion matrix."""

from dataclasses import dataclass
from heapq import nlargest

from core.model.document import Model, Summary
from core.model.record import Diagnostics, Quality
from service.report.text import amount, distinct, percent

# The most believable first.
BASES = {"test": "Test", "later": "Later", "held_out": "Held-out", "training": "Training"}
_NAMES = {
    "accuracy": "Accuracy",
    "auc": "AUC",
    "log_loss": "Log loss",
    "gini": "Gini",
    "ks": "KS",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "deviance": "Deviance",
}
_LEADING = 3
_MATRIX_CLASSES, _MISTAKES = 26, 8


@dataclass(frozen=True)
class Figure:
    name: str
    value: str
    baseline: str | None


@dataclass(frozen=True)
class Matrix:
    """Each cell is a count and its share of the true class. `mistakes` are the largest cells off
    the diagonal: the true class, the label, and the count."""

    names: list[str]
    rows: list[list[tuple[float, float]]]
    mistakes: list[tuple[str, str, float]]


def qualities(model: Summary) -> dict[str, Quality]:
    """The figures that the model has, under the words of `BASES`."""
    found = {word: getattr(model.metrics, field) for field, word in BASES.items()}
    return {word: quality for word, quality in found.items() if quality}


def baseline_for(model: Summary, basis: str | None) -> tuple[str, Quality]:
    """What guessing gets on a set of rows, and the word for the rows that it was measured on.

    Held-out rows are drawn from the training rows, so they share their baseline.
    """
    metrics = model.metrics
    own = {"Test": metrics.test_baseline, "Later": metrics.later_baseline}.get(basis or "")
    return (basis, own) if basis and own else ("Training", metrics.baseline)


def leading(model: Summary, basis: str | None) -> list[Figure]:
    """The first few figures on one set of rows, beside the baseline's."""
    quality = qualities(model).get(basis or "")
    _, baseline = baseline_for(model, basis)
    return [
        Figure(name, value, _figure(baseline, field))
        for field, name in _NAMES.items()
        if quality and (value := _figure(quality, field))
    ][:_LEADING]


def by_basis(model: Summary, baseline: Quality) -> dict[str, list[str | None]]:
    """Each figure on each set of rows, and last for the baseline."""
    columns = [*qualities(model).values(), baseline]
    rows = {
        name: [_figure(quality, field) for quality in columns] for field, name in _NAMES.items()
    }
    return {name: row for name, row in rows.items() if any(row[:-1])}


def is_weighted(model: Model) -> bool:
    """A document of format 1 does not name its weights, but its shares betray them."""
    named = model.recipe.weight or model.recipe.class_weight
    return bool(named or any(feature.row_shares for feature in model.columns))


def matrix(model: Model, diagnostics: Diagnostics) -> Matrix:
    """Of very many classes, those with the most mistakes."""
    counts, names = diagnostics.confusion_matrix, distinct(model.classes or [], 22)
    totals = list(map(sum, counts))
    worst = sorted(range(len(counts)), key=lambda k: counts[k][k] - totals[k])
    shown = sorted(worst[:_MATRIX_CLASSES])
    wrong = ((names[k], names[j], counts[k][j]) for k in shown for j in range(len(names)) if j != k)
    return Matrix(
        [names[k] for k in shown],
        [[(counts[k][j], counts[k][j] / (totals[k] or 1)) for j in shown] for k in shown],
        [cell for cell in nlargest(_MISTAKES, wrong, key=lambda cell: cell[2]) if cell[2]],
    )


def _figure(quality: Quality, field: str) -> str | None:
    if (value := getattr(quality, field)) is None:
        return None
    if field == "accuracy":
        return percent(value)
    if abs(value) >= 1e6:
        return f"{value / 1e6:.3g}M" if abs(value) < 9e8 else f"{value:.2g}"
    in_units = field in ("rmse", "mae", "deviance")
    return amount(value) if in_units or abs(value) > 100 else f"{value:z.3f}"
