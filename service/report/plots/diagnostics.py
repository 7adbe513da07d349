"""A model's quality in pictures: calibration, the ROC curve and gains."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from core.errors import InvalidInputError
from core.model.document import Model
from core.model.record import Diagnostics
from service.report import terms
from service.report.colours import SLATE
from service.report.plots import canvas
from service.report.text import legible, percent

_POINTS = 1_000
_LARGEST = 1e150
_QUARTERS = [0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"]


def draw_calibration(model: Model) -> Axes:
    """For regression, predicted against actual."""
    bins = [(b.predicted, b.observed, b.share) for b in _record(model).calibration[:_POINTS]]
    low, high = (0, 1) if model.classes else (-_LARGEST, _LARGEST)
    predicted, observed, shares = np.clip(np.reshape(bins, (-1, 3)), low, high).T
    if model.classes:
        subject = _positive(model) if len(model.classes) == 2 else "the predicted class"
        axes = _of_shares(
            "Calibration", f"probability given to {subject}", "how often it came true"
        )
    else:
        axes = canvas.new_axes("Predicted against actual")
        both = np.append(predicted, observed) if bins else np.zeros(1)
        ends = both.min() - (margin := np.ptp(both) * 0.06 or 1), both.max() + margin
        canvas.add_guide(axes, ends, ends)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(*canvas.number_ticks(*ends))
        axes.set(xlim=ends, ylim=ends, ylabel="actual, on average")
        axes.set_xlabel(f"predicted {legible(model.target, 30)}")
        axes.grid()
    sizes = 20 + 260 * np.clip(shares, 0, 1)
    axes.scatter(predicted, observed, sizes, SLATE, edgecolors="white", zorder=3)
    return axes


def draw_roc(model: Model) -> Axes:
    points = _of_two_classes(model, _record(model).roc)
    axes = _of_shares("ROC curve", "false positive rate", "true positive rate")
    axes.plot(*np.clip(points, 0, 1).T, color=SLATE, lw=1.8)
    return axes


def draw_gains(model: Model) -> Axes:
    points = _of_two_classes(model, [(g.share, g.captured) for g in _record(model).gains])
    axes = _of_shares("Gains", "rows, highest scores first", f"{_positive(model)} found")
    shares, captured = np.clip([(0, 0), *points], 0, 1).T
    axes.plot(shares, captured, color=SLATE, lw=1.8, marker="o", ms=3.5)
    for share, found in zip(shares[1:4], captured[1:4], strict=True):
        axes.text(share + 0.015, found - 0.07, percent(found, 0), size=8)
    return axes


def _record(model: Model) -> Diagnostics:
    if not model.diagnostics:
        raise _unrecorded()
    return model.diagnostics


def _of_two_classes(
    model: Model, points: Sequence[tuple[float, float]]
) -> Sequence[tuple[float, float]]:
    if len(model.classes or ()) != 2:
        raise InvalidInputError("ROC and gains plots need a model of two classes.")
    if not points:
        raise _unrecorded()
    return points[:_POINTS]


def _unrecorded() -> InvalidInputError:
    return InvalidInputError(
        "This model has no record to draw that from: it was edited, or trained by stumpboost 0.1. "
        "Train it again, or send a table to /evaluate."
    )


def _positive(model: Model) -> str:
    return f"“{terms.class_names(model, [1])[0]}”"


def _of_shares(title: str, across: str, up: str) -> Axes:
    """Axes from 0% to 100%, with the diagonal."""
    axes = canvas.new_axes(title)
    canvas.add_guide(axes, [0, 1], [0, 1])
    axes.set(xlabel=across, ylabel=up, xlim=(-0.03, 1.03), ylim=(-0.05, 1.07))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(*_QUARTERS)
    axes.grid()
    return axes
