"""What a model predicts over two of its axes, with all others at their training average."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from core.arrays import Floats, Ints, sum_by
from core.model.axes import Axis
from core.model.document import Model
from core.model.scorer import Scorer
from service.report import terms
from service.report.colours import BLUE, FAINT, INK, ORANGE, class_colour
from service.report.plots import canvas
from service.report.plots.dots import Dots
from service.report.plots.points import Points
from service.report.plots.rulers import Ruler, ruler_for
from service.report.text import counted, legible

# Regions are found on a fixed grid, so neither time nor size grows with the thresholds.
_ACROSS, _UP = 600, 420
_BORDERS = 2_000
_NAMED_CLASSES = 10
# Where one label covers more of the plot than this, probabilities say more than regions.
_DULL = 0.9


@dataclass(frozen=True)
class _Strips:
    """A ruler cut wherever its bin changes. `bounds` run from 0 to 1; `widths` are in pixels."""

    bounds: Floats
    bins: Ints
    widths: Ints

    @classmethod
    def of(cls, ruler: Ruler, pixels: int) -> "_Strips":
        bins = ruler.bins_at((np.arange(pixels) + 0.5) / pixels)
        starts = np.flatnonzero(np.diff(bins, prepend=-1))
        bounds = np.append(starts, pixels)
        return cls(bounds / pixels, bins[starts], np.diff(bounds))


def draw_boundary(
    scorer: Scorer, plane: list[Axis], points: Points | None = None, height: float = 4.0
) -> Axes:
    """`plane` has the axes across and upwards; with just one, the regions are bands."""
    model = scorer.model
    rulers = [ruler_for(axis, points.values[i] if points else None) for i, axis in enumerate(plane)]
    across = _Strips.of(rulers[0], _ACROSS)
    up = _Strips(np.array([0.0, 1.0]), np.array([0]), np.array([_UP]))
    if len(plane) == 2:
        up = _Strips.of(rulers[1], _UP)
    title = "Decision regions" if model.classes else "Predictions"
    title += f" with {counted(scorer.n_stumps, 'stump')}"
    axes = canvas.new_axes(title, height if len(plane) == 2 else canvas.HEIGHT)

    scores, dots = _scores(scorer, plane, across, up), Dots(rulers, points) if points else None
    notes = ["all else at its average"] * (len(scorer.axes) > len(plane))
    if not model.classes:
        amounts = np.array([scorer.loss.link.inverse(row)[:, 0] for row in scores])
        cells = _amount_colours(axes, model, amounts, dots)
    else:
        # Of two classes the positive one's probability is kept, and of more the label's.
        judged = [
            (labels, given[:, 1] if model.n_outputs == 1 else given.max(axis=1))
            for labels, given in map(scorer.classify, scores)
        ]
        labels, probabilities = (np.array(part) for part in zip(*judged, strict=True))
        areas = np.outer(np.diff(up.bounds), np.diff(across.bounds))
        seen = sum_by(labels.ravel(), areas.ravel(), len(model.classes))
        chief = int(seen.argmax())
        everywhere = bool((labels == chief).all())
        dull = everywhere or (model.n_outputs == 1 and seen[chief] > _DULL)
        if dull and np.ptp(probabilities) > 1e-9 and not dots:
            name = terms.class_names(model, [chief])[0]
            notes.append(f"the label is {name} {'everywhere' if everywhere else 'up to the line'}")
            cells = _probability_colours(axes, model, chief, probabilities)
        else:
            cells = _label_colours(axes, model, labels, probabilities, seen, dots)
            if model.n_outputs > _NAMED_CLASSES and not dots:
                _name_regions(axes, model, labels, areas, (across, up))
        _outline(axes, labels, across.bounds, up.bounds)
    canvas.paint(axes, cells, (0, 1, 0, 1), (up.widths, across.widths))
    if dots:
        mix = "larger dots mix rows" if model.classes else "larger dots average rows"
        notes += [mix] * dots.tied + [dots.note]
    canvas.add_note(axes, " · ".join(notes))
    _label(axes, rulers)
    return axes


def _scores(scorer: Scorer, plane: list[Axis], across: _Strips, up: _Strips) -> Iterator[Floats]:
    """For each strip upwards, the scores across. A term with any other axis averages zero."""
    own = [term for term in scorer.terms if all(side.axis in plane for side in term.sides)]
    for height in up.bins:
        bins = dict(zip(plane, (across.bins, height), strict=False))
        scores = np.tile(scorer.baseline, (len(across.bins), 1))
        for term in own:
            scores += term.table[tuple(side.level_of_bin[bins[side.axis]] for side in term.sides)]
        yield scores


def _label_colours(
    axes: Axes, model: Model, labels: Ints, probabilities: Floats, seen: Floats, dots: Dots | None
) -> Floats:
    """Deeper where the model is surer. Of many classes, those least `seen` are grey."""
    size = len(model.classes or ())
    if dots:
        seen = seen + sum_by(dots.truth, None, size) / max(len(dots.truth), 1)
    named = list(range(size))
    if size > _NAMED_CLASSES:
        named = sorted(k for k in np.argsort(-seen, kind="stable")[:_NAMED_CLASSES] if seen[k])
    colours, names = list(map(class_colour, named)), terms.class_names(model, named)
    palette = to_rgba_array([FAINT] * size)
    palette[named] = to_rgba_array(colours)
    if others := np.count_nonzero(np.delete(seen, named)):
        colours, names = [*colours, FAINT], [*names, f"{others} more"]
    canvas.add_legend(axes, colours, names)
    if dots:
        dots.draw_pies(axes, palette)
    unsure = 1 / size if model.threshold is None else model.threshold
    room = np.where(probabilities < unsure, unsure, 1 - unsure)
    sure = np.abs(probabilities - unsure) / np.maximum(room, 1e-12)
    cells: Floats = 1 - (0.14 + (0.3 if dots else 0.52) * sure)[..., None] * (1 - palette[labels])
    cells[..., 3] = 1
    return cells


def _probability_colours(axes: Axes, model: Model, label: int, probabilities: Floats) -> Floats:
    """Of the positive class or, with more than two, of the one `label`."""
    k = label if model.n_outputs > 1 else 1
    low, high = probabilities.min() * 100, probabilities.max() * 100
    shades = canvas.shades_between(low, high, canvas.PALE, class_colour(k))
    values, texts = canvas.number_ticks(low, high)
    title = f"probability of {terms.class_names(model, [k])[0]}"
    canvas.add_scale(axes, shades, (values, [f"{text}%" for text in texts]), title)
    return shades.to_rgba(probabilities * 100)


def _amount_colours(axes: Axes, model: Model, amounts: Floats, dots: Dots | None) -> Floats:
    spanned = np.append(amounts, dots.truth if dots else [])
    shades = canvas.shades_between(spanned.min(), spanned.max(), BLUE, canvas.PALE, ORANGE)
    title = legible(model.target, 30)
    if model.exposure:
        title += f" per unit of {legible(model.exposure, 20)}"
    canvas.add_scale(axes, shades, canvas.number_ticks(spanned.min(), spanned.max()), title)
    if dots:
        dots.draw_means(axes, shades)
    return shades.to_rgba(amounts)


def _name_regions(
    axes: Axes, model: Model, labels: Ints, areas: Floats, strips: tuple[_Strips, _Strips]
) -> None:
    """Many colours are hard to tell apart. A name goes in the cell nearest its class's centre."""
    centres = np.stack(np.meshgrid(*((s.bounds[1:] + s.bounds[:-1]) / 2 for s in strips)), axis=-1)
    large = np.flatnonzero(sum_by(labels.ravel(), areas.ravel()) > 0.015)
    for k, name in zip(large, terms.class_names(model, large), strict=True):
        own = centres[labels == k]
        middle = np.average(own, axis=0, weights=areas[labels == k])
        x, y = own[np.hypot(*(own - middle).T).argmin()]
        axes.text(x, y, name, ha="center", va="center", size=8, weight="bold", zorder=4)


def _outline(axes: Axes, labels: Ints, across: Floats, up: Floats) -> None:
    """A line wherever the label changes, as one path."""
    x, low, high = _borders(labels, across, up)
    y, left, right = _borders(labels.T, up, across)
    breaks = np.full(len(x) + len(y), np.nan)
    xs = np.column_stack([np.append(x, left), np.append(x, right), breaks])
    ys = np.column_stack([np.append(low, y), np.append(high, y), breaks])
    axes.plot(xs.ravel(), ys.ravel(), color=INK, lw=0.9)


def _borders(labels: Ints, across: Floats, up: Floats) -> tuple[Floats, Floats, Floats]:
    """The place, start and end of each unbroken upright border."""
    differs = (labels[:, 1:] != labels[:, :-1]).T.astype(np.int8)
    turns = np.diff(differs, axis=1, prepend=0, append=0)
    (column, start), (_, stop) = np.nonzero(turns > 0), np.nonzero(turns < 0)
    # More than this many would hide the regions that they enclose.
    shown = slice(None if len(column) <= _BORDERS else 0)
    return across[column + 1][shown], up[start][shown], up[stop][shown]


def _label(axes: Axes, rulers: list[Ruler]) -> None:
    for axis, ruler in zip((axes.xaxis, axes.yaxis), rulers, strict=False):
        canvas.set_ticks(axis, ticks := ruler.ticks())
        name, shown, total = ruler.axis.name, len(ticks[0]), len(ruler.axis.categories)
        if total > shown:
            name = f"{legible(name, 16)} (commonest {shown} of {total:,})"
        axis.set_label_text(legible(name, 44), color=INK)
