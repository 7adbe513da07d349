"""Moves what a grid's rows and columns have in common out of it (Lengerich and others, 2020)."""

import numpy as np

from core.arrays import Floats

_RIDGE = 1e-9


def shared_effects(grid: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The r (rows, outputs) and c (columns, outputs) that minimise Σ w_ij (g_ij - r_i - c_j)².

    What is left of the grid g then averages zero along each row and column, under the `shares` w.
    A constant could go to either r or c; a slight ridge settles that.
    """
    by_row, by_column = shares.sum(axis=1), shares.sum(axis=0)
    weighted = grid * shares[..., None]
    margins = np.concatenate([by_row, by_column])
    # The normal equations, each divided by its margin, so that rare levels are solved as well.
    margins[margins == 0] = 1
    normal = np.eye(len(margins)) * (1 + _RIDGE)
    normal[: len(by_row), len(by_row) :] = shares / margins[: len(by_row), None]
    normal[len(by_row) :, : len(by_row)] = shares.T / margins[len(by_row) :, None]
    sums = np.concatenate([weighted.sum(axis=1), weighted.sum(axis=0)]) / margins[:, None]
    effects: Floats = np.linalg.solve(normal, sums).astype(float)
    return effects[: len(by_row)], effects[len(by_row) :]
