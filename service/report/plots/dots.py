"""A table's rows on a plot. Rows in the same place share one dot, which shows their mix."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colorizer import Colorizer
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform
from numpy.typing import NDArray

from core.arrays import Floats, sum_by
from service.report.colours import INK
from service.report.plots.points import Points
from service.report.plots.rulers import Ruler
from service.report.text import counted

_DOTS = 2_000
# Rows in one cell of a grid so many across share a dot. Where most rows are tied the grid is
# coarse, or the large dots would hide each other.
_FINE, _COARSE = 2_000, 20


class Dots:
    """The rows that have a place on the rulers or, of too many places, a sample."""

    def __init__(self, rulers: list[Ruler], points: Points) -> None:
        total = len(points.truth)
        places = [ruler.place_rows(own) for ruler, own in zip(rulers, points.values, strict=True)]
        bands = [ruler.band for ruler in rulers]
        if len(rulers) == 1:
            places.append(np.full(total, 0.5))
            bands.append(float(total > 30))
        placed = ~np.isnan(places).any(axis=0)
        exact = np.column_stack(places)[placed]
        # Rows are spread within their bands, unless they would hide each other even so.
        xy = exact + np.random.default_rng(1).uniform(-0.3, 0.3, exact.shape) * bands
        keys = _cells(xy, _FINE)
        if len(np.unique(keys)) < len(keys) / 2:
            xy, keys = exact, _cells(exact, _COARSE)
        kept = np.isin(keys, np.random.default_rng(0).permutation(np.unique(keys))[:_DOTS])
        _, self._dot_of_row, self._counts = np.unique(
            keys[kept], return_inverse=True, return_counts=True
        )
        self.truth = points.truth[placed][kept]
        self._places = np.column_stack(list(map(self._means, xy[kept].T)))
        size, most = np.clip(6_000 / max(len(self._counts), 1), 7, 44), self._counts.max(initial=1)
        self._sizes = size * (1 + min(most - 1, 5) * np.sqrt((self._counts - 1) / most))
        self.note = f"{len(self.truth):,} of " * (len(self.truth) < total) + counted(total, "row")
        self.tied = bool(most > 1)

    def draw_pies(self, axes: Axes, palette: Floats) -> None:
        """A wedge for each class in each dot. `palette` has a colour for each class."""
        colours, colour_of_class = np.unique(palette, axis=0, return_inverse=True)
        keys = self._dot_of_row * len(colours) + colour_of_class[self.truth]
        keys, counts = np.unique(keys, return_counts=True)
        dots, own = np.divmod(keys, len(colours))
        rows_before = (np.cumsum(self._counts) - self._counts)[dots]
        ends = (np.cumsum(counts) - rows_before) / self._counts[dots] * 360
        angles = counts / self._counts[dots] * 360
        shapes = [
            Path.unit_circle() if angle == 360 else Path.wedge(90 + end - angle, 90 + end)
            for end, angle in zip(ends, angles, strict=True)
        ]
        self._draw(axes, shapes, dots, colours[own], "white")

    def draw_means(self, axes: Axes, shades: Colorizer) -> None:
        means = self._means(self.truth)
        self._draw(axes, [Path.unit_circle()], np.arange(len(means)), shades.to_rgba(means), INK)

    def _means(self, by_row: Floats) -> Floats:
        return sum_by(self._dot_of_row, by_row) / self._counts

    def _draw(
        self, axes: Axes, shapes: list[Path], dots: NDArray[np.intp], colours: Floats, rim: str
    ) -> None:
        # The shapes have a radius of 1, and sizes are squares of diameters.
        marks = PathCollection(
            shapes,
            self._sizes[dots] / 4,
            offsets=self._places[dots],
            offset_transform=axes.transData,
            transform=IdentityTransform(),
            facecolors=colours,
            edgecolors=rim,
            linewidths=0.35,
            zorder=3,
            clip_on=False,
        )
        axes.add_collection(marks, autolim=False)


def _cells(places: Floats, across: int) -> Floats:
    cells: Floats = np.floor(places * across) @ (across + 1, 1)
    return cells
