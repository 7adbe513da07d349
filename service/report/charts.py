"""The plots of a model as a whole: importance, learning curve and calibration."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from core.inspect.contributions import Explainer
from core.model.document import Model
from core.model.record import Diagnostics
from service.report import canvas
from service.report.canvas import BLUE, FAINT, MUTED, ORANGE
from service.report.text import amount, legible

_FEATURES = 15
_POINTS = 1_000
# An imported document may hold any finite loss, and matplotlib overflows on the largest.
_LARGEST = 1e150


def draw_importance(explainer: Explainer, height: float | None = None) -> Axes:
    model = explainer.scorer.model
    top = explainer.ranking()[:_FEATURES]
    title = "Importance"
    if len(top) < len(model.features):
        title += f": the top {len(top)} of {len(model.features):,} features"
    axes = canvas.new_axes(title, height or max(2.0, 1 + 0.22 * len(top)))
    sizes = explainer.importances[top]
    bars = axes.barh(range(len(top)), sizes, 0.66, color=BLUE)
    axes.bar_label(bars, list(map(amount, sizes)), padding=3, color=MUTED, size=8)
    axes.set_xlim(0, sizes.max() * 1.18 or 1)
    axes.set_xlabel(f"mean absolute effect on the {'score' if model.classes else 'prediction'}")
    canvas.name_rows(axes, [legible(model.features[j], 26) for j in top])
    return axes


def draw_learning_curve(model: Model) -> Axes:
    axes = canvas.new_axes("Learning curve")
    curve = sorted(model.learning_curve, key=lambda point: point.rounds)
    if not curve:
        canvas.say(axes, "This model's document has no learning curve.")
        return axes
    curve = curve[:: len(curve) // _POINTS + 1]
    rounds = np.array([point.rounds for point in curve], float)
    losses = np.array([(point.training, point.held_out) for point in curve], float)
    training, held_out = np.clip(losses, -_LARGEST, _LARGEST).T
    marker = "o" if len(curve) < 3 else ""
    handles: list[Artist] = [*axes.plot(rounds, training, color=BLUE, lw=1.8, marker=marker)]
    names = ["training"]
    if not np.isnan(held_out).all():
        handles += axes.plot(rounds, held_out, color=ORANGE, lw=1.8, marker=marker)
        names.append("held out")
    if rounds[-1] > 100:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        powers = range(0, int(np.log10(rounds[-1])) + 1, 1 if rounds[-1] < 1e6 else 6)
        ticks = [0, *(10.0**power for power in powers)]
        axes.set_xticks(ticks, list(map(amount, ticks)))
        axes.set_xlim(0, rounds[-1] * 1.2)
        axes.minorticks_off()
    else:
        axes.xaxis.set_major_locator(canvas.round_numbers(integer=True))
        axes.set_xlim(0, max(rounds[-1], 1) * 1.03)
    axes.set(xlabel="rounds", ylabel="log loss" if model.classes else "RMSE")
    axes.grid(axis="y")
    canvas.add_legend(axes, handles, names)
    return axes


def draw_calibration(model: Model, diagnostics: Diagnostics) -> Axes:
    axes = canvas.new_axes("Calibration")
    bins = [(b.predicted, b.observed, b.share) for b in diagnostics.calibration[:_POINTS]]
    predicted, observed, shares = np.clip(np.reshape(bins, (-1, 3)), 0, 1).T
    axes.plot([0, 1], [0, 1], color=FAINT, lw=1, ls=(0, (3, 3)))
    # A bin of a few rows is mostly noise, so the line passes it by.
    axes.plot(predicted[shares >= 0.02], observed[shares >= 0.02], color=BLUE, lw=1.4)
    axes.scatter(predicted, observed, 14 + 260 * shares, BLUE, edgecolors="white", zorder=3)
    classes = model.classes or []
    subject = legible(classes[1], 24) if len(classes) == 2 else "the predicted class"
    axes.set(xlabel=f"probability given to {subject}", ylabel="how often it came true")
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.05, 1.07))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
    axes.grid()
    return axes
