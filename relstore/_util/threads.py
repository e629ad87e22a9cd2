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

from relstore._util import cgroups
from relstore.errors import RelstoreError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_THREAD_NAME = "relstore"
_blas_lock = threading.Lock()
_blas_users = 0
_restore_blas: Callable[[], None]


# Read once, because starting a local Dask cluster sets it to 1 for the whole process.
_ASKED_THREADS = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()


def cores() -> int:
    """How many threads to run: the cores that this process may use, within any CPU quota and OMP_NUM_THREADS."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(usable, _most_threads() or usable)


@cache
def _most_threads() -> int | None:
    asked = int(_ASKED_THREADS) if _ASKED_THREADS.isdecimal() else 0
    return min(filter(None, [asked, *cgroups.core_quotas()]), default=None)


def refuse_after_fork() -> None:
    """Polars' threads do not survive a fork, so a solve in the child of a process that has solved would hang."""
    if _first_caller() != os.getpid():
        raise RelstoreError(
            "This process was forked from one that had already solved, and Polars cannot run in it. "
            "Use threads, or start the pool with multiprocessing.get_context('spawn')."
        )


@cache
def _first_caller() -> int:
    return os.getpid()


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
