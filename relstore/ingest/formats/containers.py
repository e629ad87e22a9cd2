"""The bytes inside compressed files and archives, as far as they are safe to unpack."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

from relstore._util.memory import require_memory, size_text
from relstore._util.messages import a_few
from relstore.errors import InputError, TooLargeError

# Tables shrink 3 to 30 times. Far beyond that, a small file can fill any memory.
MOST_EXPANSION = 200
ALWAYS_UNPACKED = 64e6  # bytes
BYTES_PER_TEXT_BYTE = 4.0  # of memory, at the peak of an ingest
_BYTES_PER_READ = 1 << 24

ZIP_START = b"PK\x03\x04"
_COMPRESSIONS: dict[bytes, tuple[str, Any]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    b"BZh91AY": ("bzip2", bz2.open),
    b"\xfd7zXZ\0": ("xz", lzma.open),
}
# zipfile raises RuntimeError for a password, and for a method of compression that it lacks.
DAMAGE = (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def require_room_to_read(needed: float, label: str) -> None:
    way_out = (
        "Keep only the rows and columns that you need, or solve a folder of Parquet files with --scheduler."
    )
    require_memory(needed, f"Reading {label}", way_out)


def decompressed(data: bytes, label: str) -> bytes:
    """`data` itself, unless it is gzip, bzip2 or xz."""
    for start, (kind, opened) in _COMPRESSIONS.items():
        if data.startswith(start):
            packed = io.BytesIO(data)
            with _undamaged(f"{label} is a damaged {kind} file"):
                return _read_within_limits(opened(packed), packed, label)
    return data


def opened_zip(data: bytes, label: str) -> zipfile.ZipFile:
    """The archive, if its contents are of a size to unpack. zipfile reads no more than an entry declares."""
    with _undamaged(f"{label} is no readable workbook or zip archive"):
        archive = zipfile.ZipFile(io.BytesIO(data))
    size = sum(entry.file_size for entry in archive.infolist())
    _check_expansion(len(data), size, label)
    require_room_to_read(size, label)
    return archive


def only_file(data: bytes, label: str) -> bytes:
    """The one table of an archive, which may lie beside a README and what macOS adds."""

    def is_table(entry: zipfile.ZipInfo) -> bool:
        name = PurePosixPath(entry.filename).name.lower()
        return not entry.is_dir() and not name.startswith((".", "readme", "license", "licence"))

    archive = opened_zip(data, label)
    entries = list(filter(is_table, archive.infolist()))
    if len(entries) != 1:
        names = a_few([entry.filename for entry in entries]) or "nothing"
        raise InputError(
            f"{label} is a zip archive of {names}, not of one table. Unpack it, and name the files."
        )
    with _undamaged(f"{label} is no readable zip archive"), archive.open(entries[0]) as file:
        return b"".join(iter(lambda: file.read(_BYTES_PER_READ), b""))


@contextmanager
def _undamaged(problem: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise InputError(f"{problem} ({error}). Fetch or export it again.") from None


def _read_within_limits(unpacking: IO[bytes], packed: io.BytesIO, label: str) -> bytes:
    unpacked = io.BytesIO()
    while block := unpacking.read(_BYTES_PER_READ):
        unpacked.write(block)
        _check_expansion(packed.tell(), unpacked.tell(), label)
        require_room_to_read((BYTES_PER_TEXT_BYTE - 1) * unpacked.tell(), f"the start of {label}")
    return unpacked.getvalue()


def _check_expansion(packed: int, unpacked: int, label: str) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MOST_EXPANSION * packed):
        raise TooLargeError(
            f"{label} expands more than {MOST_EXPANSION} times, to at least {size_text(unpacked)}, which real "
            "tables seldom do. If you trust it, unpack it yourself, and ingest its rows as a plain CSV file."
        )
