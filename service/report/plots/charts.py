"""The plots of a model as a whole: importance and the learning curve."""

import numpy as np
from matplotlib.axes import Axes

from core.arrays import sum_by
from core.inspect.contributions import Explainer
from core.model.document import Model
from service.report import terms
from service.report.colours import FAINT, INK, MUTED, SLATE
from service.report.plots import canvas
from service.report.text import amount, distinct

_BARS, _PAIRS = 15, 4
_POINTS = 1_000
# An imported document may hold any finite loss, and matplotlib overflows on the largest.
_LARGEST = 1e150
_LOSSES = {"log_loss": "log loss", "squared": "RMSE"}


def draw_importance(explainer: Explainer, height: float | None = None) -> Axes:
    """The top features, with the part that each owes to pairs; under them, the top pairs."""
    scorer, model = explainer.scorer, explainer.scorer.model
    pairs = terms.largest_first(scorer.pairs)[:_PAIRS]
    top = explainer.ranking()[: _BARS - len(pairs)]
    own = [term.importance for term in scorer.terms[: len(scorer.axes)]]
    alone = sum_by(np.array([axis.position for axis in scorer.axes]), np.array(own))[top]
    sizes = np.append(explainer.importances[top], [pair.importance for pair in pairs])

    axes = canvas.new_axes("Importance", height or max(2.0, 1.3 + 0.22 * len(sizes)))
    counts = (len(top), len(model.features), "features"), (len(pairs), len(scorer.pairs), "pairs")
    if cut := [f"the top {n} of {total:,} {noun}" for n, total, noun in counts if n < total]:
        canvas.add_note(axes, " and ".join(cut))
    axes.barh(range(len(sizes)), sizes, 0.66, color=FAINT if pairs else SLATE)
    if pairs:
        axes.barh(range(len(top)), alone, 0.66, color=SLATE)
        axes.axhline(len(top) - 0.5, color=FAINT, lw=0.6)
        canvas.add_legend(axes, [SLATE, FAINT], ["alone", "in pairs, half to each"])
    end = sizes.max() * 1.22 or 1
    for row, size in enumerate(sizes):
        axes.text(size + end / 70, row, amount(size), va="center", color=MUTED, size=8)
    axes.set_xlim(0, end)
    subject = "score" if model.classes or terms.multiplies(scorer) else "prediction"
    axes.set_xlabel(f"mean absolute effect on the {subject}", loc="right")
    names = [*(model.features[j] for j in top), *(terms.short_name(pair, 33) for pair in pairs)]
    canvas.name_rows(axes, distinct(names, 36))
    return axes


def draw_learning_curve(model: Model) -> Axes:
    axes = canvas.new_axes("Learning curve")
    curve = sorted(model.learning_curve, key=lambda point: point.rounds)
    if not curve:
        return canvas.say(axes, "This model's document has no learning curve.")
    curve = curve[:: len(curve) // _POINTS + 1]
    rounds = np.array([point.rounds for point in curve], float)
    losses = np.array([(point.training, point.held_out) for point in curve], float)
    losses = np.clip(losses, -_LARGEST, _LARGEST)
    if rounds[-1] > 100:
        # Most is learnt in the first rounds, so the scale is log(1 + rounds).
        powers = range(0, int(np.log10(rounds[-1])) + 1, 1 if rounds[-1] < 1e6 else 6)
        ticks = np.array([0, *(10.0**power for power in powers)])
        axes.set_xticks(np.log1p(ticks), list(map(amount, ticks)))
        rounds = np.log1p(rounds)
    else:
        axes.set_xticks(*canvas.number_ticks(0, max(rounds[-1], 1), integer=True))
    lines = {"training": FAINT, "held out": INK}
    if np.isnan(losses[:, 1]).all():
        lines = {"training": INK}
    for own, colour in zip(losses.T, lines.values(), strict=False):
        axes.plot(rounds, own, color=colour, lw=1.8, marker="o" if len(curve) < 3 else "")
    axes.set_xlim(0, max(rounds[-1], 1) * 1.03)
    axes.set_yticks(*canvas.number_ticks(*axes.get_ylim()))
    axes.set(xlabel="rounds", ylabel=_LOSSES.get(model.loss, "mean deviance"))
    axes.grid(axis="y")
    canvas.add_legend(axes, list(lines.values()), list(lines))
    return axes
