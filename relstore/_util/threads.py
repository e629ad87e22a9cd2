"""Threads for work that NumPy and SciPy do without the GIL."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_THREAD_NAME = "relstore"
_blas_lock = threading.Lock()
_blas_users = 0
_restore_blas: Callable[[], None]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    # Keyed by process, because threads do not survive a fork.
    return ThreadPoolExecutor(cores(), thread_name_prefix=_THREAD_NAME)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def single_threaded_blas(wanted: bool = True) -> Iterator[None]:
    """Idle BLAS threads spin, and take the cores from ours. The limit is per process, so users are counted."""
    global _blas_users, _restore_blas
    if not wanted:
        yield
        return
    with _blas_lock:
        if _blas_users == 0:
            _restore_blas = _libraries().limit(limits=1, user_api="blas").restore_original_limits
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if _blas_users == 0:
                _restore_blas()


def in_threads(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """`map` on all cores, in order.

    `function` must not call Polars: inside an expression, Polars' own threads are the ones waiting here.
    """
    items = list(items)
    if len(items) < 2 or threading.current_thread().name.startswith(_THREAD_NAME):
        yield from map(function, items)
        return
    # Waking a thread takes as long as a small job, so with a core for each item this thread does one.
    own = int(len(items) <= cores())
    with single_threaded_blas():
        others = _pool(os.getpid()).map(function, items[own:])
        yield from map(function, items[:own])
        yield from others
