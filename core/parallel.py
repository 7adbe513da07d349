"""Threads for NumPy work. Callers cut work by its size alone, so results ignore thread count."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_WORTH_THREADS = 200_000


@cache
def _pool() -> ThreadPoolExecutor:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return ThreadPoolExecutor(min(cores or 1, 16), thread_name_prefix="core")


def each(work: Callable[[T], R], items: Sequence[T], cells: int) -> list[R]:
    """`work` for every item, in order; on threads when `cells` array cells pay for the hand-over.

    `work` must not call `each` itself, since the pool is shared.
    """
    if len(items) < 2 or cells < _WORTH_THREADS:
        return [work(item) for item in items]
    return list(_pool().map(work, items))


def blocks(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count` items."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def shares(count: int, cells: int) -> list[slice]:
    """`count` items cut into 1, 2, 4 or 8 equal slices, by how many `cells` they hold."""
    parts = 1 << min(3, (cells // _WORTH_THREADS + 7).bit_length() - 3)
    return blocks(count, max(1, -(-count // parts)))
