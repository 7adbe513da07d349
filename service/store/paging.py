"""Lists that run from newest to oldest, a page at a time."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa


def page(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], limit: int, before: int | None
) -> tuple[Sequence[sa.Row[*tuple[Any, ...]]], int | None]:
    """Rows of a query that selects a column `seq`, and the `before` of the next page."""
    seq = query.selected_columns.seq
    if before is not None:
        query = query.where(seq < before)
    rows = connection.execute(query.order_by(seq.desc()).limit(limit + 1)).all()
    return rows[:limit], rows[-2].seq if len(rows) > limit else None
