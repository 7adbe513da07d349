"""What a model predicts over two features, with all others at their training average."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba_array
from matplotlib.patches import Patch
from numpy.typing import NDArray

from core.arrays import Floats, Ints, sum_by
from core.inspect.contributions import Explainer
from core.model.labels import Label
from service.report import canvas
from service.report.canvas import BLUE, COLOURS, FAINT, INK, MUTED, ORANGE
from service.report.rulers import Ruler, ruler_for
from service.report.text import counted, legible, width

# Regions are found on a fixed grid, so neither time nor size grows with the thresholds.
_ACROSS, _UP = 600, 420
_POINTS, _BORDERS = 2_000, 2_000
_AMOUNTS = LinearSegmentedColormap.from_list("amounts", [BLUE, "#f4f1ec", ORANGE])


@dataclass(frozen=True)
class Points:
    """Labelled rows: `values` has a row for each plotted feature."""

    values: Floats
    truth: NDArray[Any]


@dataclass(frozen=True)
class _Strips:
    """An axis cut wherever the score changes.

    `bounds` run from 0 to 1, `effects` has a row for each strip, and `widths` are in pixels.
    """

    bounds: Floats
    effects: Floats
    widths: Ints


def draw_boundary(
    explainer: Explainer, positions: list[int], points: Points | None = None, height: float = 4.0
) -> Axes:
    """`positions` are the features across and upwards; with just one, the regions are bands."""
    scorer, model = explainer.scorer, explainer.scorer.model
    rulers = [
        ruler_for(model.columns[j], points.values[i] if points else None)
        for i, j in enumerate(positions)
    ]
    across = _strips(explainer, positions[0], rulers[0], _ACROSS)
    up = _Strips(np.array([0.0, 1.0]), np.zeros((1, model.n_outputs)), np.array([_UP]))
    if len(positions) == 2:
        up = _strips(explainer, positions[1], rulers[1], _UP)
    title = "Decision regions" if model.classes else "Predictions"
    title += f" with {counted(scorer.n_stumps, 'stump')}"
    axes = canvas.new_axes(title, height if len(positions) == 2 else canvas.HEIGHT)

    rows = (scorer.baseline + across.effects + effect for effect in up.effects)
    truth = points.truth if points else np.empty(0, np.intp)
    if model.classes:
        judged = [(labels, chances.max(axis=1)) for labels, chances in map(scorer.classify, rows)]
        labels, confidence = (np.array(part) for part in zip(*judged, strict=True))
        areas = np.outer(np.diff(up.bounds), np.diff(across.bounds))
        palette = _class_colours(axes, model.classes, labels, areas, truth)
        chance = 1 / len(model.classes)
        depth = 0.14 + (0.3 if points else 0.52) * (confidence - chance) / (1 - chance)
        cells, dots = 1 - depth[..., None] * (1 - palette[labels]), palette[truth]
        _outline(axes, labels, across.bounds, up.bounds)
    else:
        amounts = np.array([row[:, 0] for row in rows])
        shades = _amount_colours(axes, model.target, np.append(amounts, truth))
        cells, dots = shades.to_rgba(amounts), shades.to_rgba(truth)
    pixels = np.rint(cells * 255).astype(np.uint8).repeat(up.widths, 0).repeat(across.widths, 1)
    axes.imshow(pixels, origin="lower", extent=(0, 1, 0, 1), aspect="auto", interpolation="none")

    notes = ["other features at their average"] * (len(model.features) > len(positions))
    if points:
        notes.append(_scatter(axes, rulers, points.values, dots, "white" if model.classes else INK))
    axes.set_title(" · ".join(notes), loc="left", size=8, color=MUTED, y=1)
    _label(axes, rulers)
    return axes


def _strips(explainer: Explainer, position: int, ruler: Ruler, pixels: int) -> _Strips:
    term = explainer.scorer.terms[position]
    table = term.table[term.sides[0].level_of_bin]
    effects = table[ruler.bins_at((np.arange(pixels) + 0.5) / pixels)]
    starts = np.append(0, np.flatnonzero((effects[1:] != effects[:-1]).any(axis=1)) + 1)
    bounds = np.append(starts, pixels)
    return _Strips(bounds / pixels, effects[starts], np.diff(bounds))


def _class_colours(
    axes: Axes, classes: list[Label], labels: Ints, areas: Floats, truth: Ints
) -> Floats:
    """Each class's colour, with a legend. Past the palette's end, the least seen are grey."""
    seen = sum_by(labels.ravel(), areas.ravel(), len(classes))
    seen += sum_by(truth, None, len(classes)) / max(len(truth), 1)
    named = list(range(len(classes)))
    if len(classes) > len(COLOURS):
        named = sorted(k for k in np.argsort(-seen, kind="stable")[: len(COLOURS)] if seen[k])
    palette = to_rgba_array([FAINT] * len(classes))
    palette[named] = to_rgba_array(COLOURS[: len(named)])
    keys = [(legible(classes[k], 20), tuple(palette[k])) for k in named]
    if others := np.count_nonzero(np.delete(seen, named)):
        keys.append((f"{others} more", tuple(to_rgba_array(FAINT)[0])))
    canvas.add_legend(axes, [Patch(color=colour) for _, colour in keys], [name for name, _ in keys])
    return palette


def _amount_colours(axes: Axes, target: str, amounts: Floats) -> ScalarMappable:
    shades = ScalarMappable(Normalize(amounts.min(), amounts.max()), _AMOUNTS)
    key = canvas.figure_of(axes).colorbar(shades, ax=axes, aspect=28, pad=0.03)
    key.set_label(legible(target, 36))
    key.outline.set_visible(False)
    canvas.number_ticks(key.ax.yaxis)
    return shades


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


def _scatter(axes: Axes, rulers: list[Ruler], values: Floats, colours: Floats, rim: str) -> str:
    """Draw the rows that have a place, or a sample of them, and say how many."""
    places = [ruler.place(own) for ruler, own in zip(rulers, values, strict=True)]
    if len(places) == 1:
        places.append(np.full(len(colours), 0.5))
        if len(colours) > 30:
            places[1] += np.random.default_rng(1).uniform(-0.35, 0.35, len(colours))
    placed = np.flatnonzero(~np.isnan(places).any(axis=0))
    rows = np.random.default_rng(0).permutation(placed)[:_POINTS]
    size = float(np.clip(6_000 / max(len(rows), 1), 7, 44))
    x, y = (own[rows] for own in places)
    axes.scatter(
        x,
        y,
        size,
        colours[rows],
        edgecolors=rim,
        linewidths=0.2 + size / 150,
        zorder=3,
        clip_on=False,
    ).set_in_layout(False)
    return f"{len(rows):,} of " * (len(rows) < len(colours)) + counted(len(colours), "row")


def _label(axes: Axes, rulers: list[Ruler]) -> None:
    axes.set_yticks([])
    for axis, ruler in zip((axes.xaxis, axes.yaxis), rulers, strict=False):
        places, texts = ruler.ticks()
        name, total = legible(ruler.feature.name, 36), len(ruler.feature.categories)
        if total > len(places):
            name = f"{legible(ruler.feature.name, 20)} (commonest {len(places)} of {total:,})"
        axis.set_label_text(name, color=INK)
        crowded = total and axis is axes.xaxis and max(map(width, texts)) * len(texts) > 40
        slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        axis.set_ticks(places, texts, **slant)  # type: ignore[arg-type]
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.spines[:].set_visible(False)
