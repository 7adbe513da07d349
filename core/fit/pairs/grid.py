"""A pair as one more binned column, whose bin is the cell of a grid."""

from dataclasses import dataclass, replace

import numpy as np

from core import parallel
from core.arrays import Floats, Ints, sum_by
from core.fit.binning import Binned, BinnedColumn, with_others
from core.fit.quantiles import even_cuts
from core.model.predictor import AxisKey
from core.model.purification import shared_effects

_FEW_VALUES = 33
_BLOCK_ROWS = 65_536

PairKey = tuple[AxisKey, AxisKey]


@dataclass(frozen=True, eq=False)
class PairSide:
    """A column's bins, gathered into a few levels. The `n_ordinary` first are in order."""

    key: AxisKey
    level_of_bin: Ints
    n_ordinary: int
    ordered: bool

    @property
    def discrete(self) -> bool:
        """Whether each level is a category or one of a few values, and so may stand alone."""
        return not self.ordered or len(self) == len(self.level_of_bin) <= _FEW_VALUES

    @classmethod
    def of(cls, column: BinnedColumn, effects: Floats, most: int) -> "PairSide":
        """At most `most` ordinary levels of about equal weight. Categories are put in the order of
        their main `effects`, (bins, outputs), on the output that they move most."""
        mass, order = column.mass[: column.n_ordinary], np.arange(column.n_ordinary)
        if not column.ordered:
            own = effects[: column.n_ordinary]
            order = np.argsort(own[:, (mass @ own**2).argmax()], kind="stable")
        cuts = even_cuts(mass[order], most) if len(mass) > most else np.arange(len(mass) - 1)
        levels = np.empty(len(mass), np.intp)
        levels[order] = cuts.searchsorted(np.arange(len(mass)))
        return cls(column.key, with_others(levels, len(column.mass)), len(cuts) + 1, column.ordered)

    def refined(self, column: BinnedColumn) -> "PairSide":
        """With about twice the levels. Each new one lies within an old one."""
        if not self.ordered:
            return self
        old = self.level_of_bin[: column.n_ordinary]
        finer = PairSide.of(column, np.empty(0), 2 * self.n_ordinary).level_of_bin[
            : column.n_ordinary
        ]
        levels = np.unique(old + finer, return_inverse=True)[1]
        return PairSide(self.key, with_others(levels, len(column.mass)), int(levels[-1]) + 1, True)

    def __len__(self) -> int:
        return int(self.level_of_bin[-1]) + 1


@dataclass(frozen=True, eq=False)
class Pair:
    sides: tuple[PairSide, PairSide]

    @property
    def key(self) -> PairKey:
        return self.sides[0].key, self.sides[1].key

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.sides[0]), len(self.sides[1])

    @property
    def size(self) -> int:
        return len(self.sides[0]) * len(self.sides[1])

    def refined(self, binned: Binned) -> "Pair":
        first, second = (side.refined(binned[side.key]) for side in self.sides)
        return Pair((first, second))

    def as_column(self, binned: Binned) -> BinnedColumn:
        cells = self.cells(binned)
        return replace(binned[self.key[0]], codes=cells, mass=np.ones(self.size), special=())

    def purified(
        self, table: Floats, binned: Binned, weights: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Takes a `table` (cells, outputs) apart: the interaction itself, and what is only a main
        effect of either side, by bin."""
        shares = sum_by(self.cells(binned), weights, self.size).reshape(self.shape) / weights.sum()
        grid = table.reshape(*self.shape, -1)
        rows, columns = shared_effects(grid, shares)
        pure = (grid - rows[:, None] - columns).reshape(table.shape)
        return pure, rows[self.sides[0].level_of_bin], columns[self.sides[1].level_of_bin]

    def regrid(self, table: Floats, other: "Pair", binned: Binned) -> Floats:
        """A `table` (cells, outputs) of this pair, averaged within the cells of the `other`."""
        grid = table.reshape(*self.shape, -1)
        for old, new in zip(self.sides, other.sides, strict=True):
            overlap = np.zeros((len(new), len(old)))
            np.add.at(overlap, (new.level_of_bin, old.level_of_bin), binned[old.key].mass + 1e-300)
            grid = np.tensordot(overlap / overlap.sum(axis=1, keepdims=True), grid, 1).swapaxes(
                0, 1
            )
        return grid.reshape(other.size, -1)

    def cells(self, binned: Binned, rows: Ints | slice = slice(None)) -> Ints:
        """Each row's cell, counted along the grid's rows."""
        kind, (first, second) = np.min_scalar_type(self.size), self.sides
        starts, steps = (
            (first.level_of_bin * len(second)).astype(kind),
            second.level_of_bin.astype(kind),
        )
        across, down = (binned[side.key].codes[rows] for side in self.sides)
        cells = np.empty(len(across), kind)
        for block in parallel.blocks(len(cells), _BLOCK_ROWS):
            np.add(starts.take(across[block]), steps.take(down[block]), out=cells[block])
        return cells
