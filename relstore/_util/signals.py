"""Ctrl-C and SIGTERM, around steps that must tidy up or must not be cut in two."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C and SIGTERM take effect only once the block has ended."""
    with _delayed([signal.SIGINT, signal.SIGTERM], lambda: None):
        yield


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """SIGTERM runs the block's `finally` clauses, as Ctrl-C does, before it ends the process."""

    def unwind() -> None:
        raise KeyboardInterrupt

    is_fatal = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL  # a program's own handler is left alone
    with _delayed([signal.SIGTERM] if is_fatal else [], unwind):
        yield


@contextmanager
def _delayed(numbers: Sequence[int], meanwhile: Callable[[], None]) -> Iterator[None]:
    received = []

    def receive(number: int, frame: object) -> None:
        received.append(number)
        meanwhile()

    # Python handles signals in its main thread alone, and cannot put back a handler that was set from C.
    is_main = threading.current_thread() is threading.main_thread()
    usual = {n: signal.signal(n, receive) for n in numbers if is_main and signal.getsignal(n) is not None}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        for number in received:
            signal.raise_signal(number)
