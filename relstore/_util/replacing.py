"""Write a file whole or not at all."""

from __future__ import annotations

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from relstore._util.messages import disk_advice, in_words
from relstore._util.signals import unwinding_on_sigterm
from relstore.errors import OptionError, StoreError


def format_of(file: Path, *suffixes: str) -> str:
    """The file's suffix in lower case, which must be one of these."""
    if file.suffix.lower() not in suffixes:
        raise OptionError(
            f"The format comes from the file's name. End {file.name!r} in {in_words(suffixes, 'or')}."
        )
    return file.suffix.lower()


@contextmanager
def draft_folder(parent: Path | None) -> Iterator[Path]:
    """A hidden folder that only its owner can read. It goes with the block, also on Ctrl-C and SIGTERM."""
    with unwinding_on_sigterm(), tempfile.TemporaryDirectory(dir=parent, prefix=".relstore-") as folder:
        yield Path(folder)


@contextmanager
def replacing(file: Path, store: Path | None = None) -> Iterator[Path]:
    """A draft, which takes the place of `file` only once it is whole.

    A symbolic link is written through, and an existing file keeps its permissions and owner.
    """
    target = Path(os.path.realpath(file.expanduser()))
    if store and target.exists() and store.exists() and target.samefile(store):
        raise OptionError(f"{str(file)!r} is the store itself. Write to another file.")
    is_stream = target.exists() and not target.is_file()  # a pipe or device is fed, never replaced
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        with draft_folder(None if is_stream else target.parent) as folder:
            draft = folder / f"draft{file.suffix.lower()}"
            yield draft
            if is_stream:
                with draft.open("rb") as whole, target.open("wb") as stream:
                    shutil.copyfileobj(whole, stream)
            else:
                _take_over(draft, target)
    except Exception as error:
        # Polars' Parquet writer reports the system's errors as its own.
        if not (isinstance(error, OSError) or "(os error " in str(error)):
            raise
        why = str(getattr(error, "strerror", None) or error).rpartition("IO error: ")[2].rstrip(".")
        raise StoreError(f"Could not write {str(file)!r}: {why}.{disk_advice(why)}") from error


def _take_over(draft: Path, target: Path) -> None:
    if target.exists():
        old = target.stat()
        if hasattr(os, "chown"):
            with suppress(OSError):  # only root may give a file away, and only members to a group
                os.chown(draft, -1, old.st_gid)
                os.chown(draft, old.st_uid, -1)
        shutil.copystat(target, draft)  # the mode and any access lists, but also the old times
        os.utime(draft)
    os.replace(draft, target)
