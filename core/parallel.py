"""Threads for NumPy work. Callers cut work by its size alone, so results ignore thread count."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_WORTH_THREADS = 200_000
_MAX_THREADS = 16


@cache
def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="core")


def each(work: Callable[[T], R], items: Sequence[T], cells: int) -> list[R]:
    """`work` for every item, in order; on threads when `cells` array cells pay for the hand-over.

    If several items fail, the first one's error is raised.
    """
    if len(items) < 2 or cells < _WORTH_THREADS:
        return [work(item) for item in items]
    pending = iter(range(len(items)))
    results: dict[int, R] = {}
    errors: dict[int, Exception] = {}

    def drain() -> None:
        while not errors and (index := next(pending, None)) is not None:
            try:
                results[index] = work(items[index])
            except Exception as error:
                errors[index] = error

    # The caller works too: waking a thread takes as long as a small portion does.
    others = [_pool().submit(drain) for _ in range(min(_cores(), len(items)) - 1)]
    drain()
    for other in others:
        if not other.cancel():
            other.result()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]


def blocks(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count` items."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def portions(count: int, cells: int, most: int = 8) -> list[slice]:
    """`count` items cut into 1, 2, 4 or 8 equal slices, by how many `cells` they hold."""
    parts = 1 << min(
        3, (cells // _WORTH_THREADS + 7).bit_length() - 3, max(most, 2).bit_length() - 1
    )
    return blocks(count, max(1, -(-count // parts)))
