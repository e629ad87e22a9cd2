"""Write a file whole or not at all."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from relstore.errors import OptionError, StoreError


@contextmanager
def replacing(file: Path, store: Path | None = None) -> Iterator[Path]:
    """A draft beside `file`, which takes its place only once it is whole."""
    if store and file.exists() and store.exists() and file.samefile(store):
        raise OptionError(f"{str(file)!r} is the store itself. Write to another file.")
    try:
        with tempfile.TemporaryDirectory(dir=file.absolute().parent, prefix=".relstore-") as folder:
            draft = Path(folder) / f"draft{file.suffix.lower()}"
            yield draft
            os.replace(draft, file)
    except OSError as error:
        why = error.strerror or error
        raise StoreError(
            f"Could not write {str(file)!r}: {why}. Check the folder and its free space."
        ) from error
