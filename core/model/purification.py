"""Moves what a grid's rows and columns have in common out of it (Lengerich and others, 2020)."""

import numpy as np

from core.arrays import Floats

_RIDGE = 1e-10


def shared_effects(grid: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The r (rows, outputs) and c (columns, outputs) that minimise Σ w_ij (g_ij - r_i - c_j)².

    What is left of the grid g then averages zero along each row and column, under the `shares` w.
    With A and B, the shares within each row and within each column, and the means u and v of the
    rows and columns: r = u - A c and c = v - B r, so (I - B A) c = v - B u. A constant could go to
    either r or c; a slight ridge settles that.
    """
    a, b = (w / np.maximum(w.sum(axis=1, keepdims=True), 1e-300) for w in (shares, shares.T))
    u, v = np.einsum("ij,ijk->ik", a, grid), np.einsum("ji,ijk->jk", b, grid)
    columns: Floats = np.linalg.solve(np.eye(len(b)) * (1 + _RIDGE) - b @ a, v - b @ u).astype(
        float
    )
    return u - a @ columns, columns
