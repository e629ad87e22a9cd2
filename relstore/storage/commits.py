"""How often this process has changed a store, so that a command that fails later can say whether it did."""

_count = 0


def record() -> None:
    global _count
    _count += 1


def count() -> int:
    return _count
