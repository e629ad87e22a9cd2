"""A folder of Parquet files, as Spark and its kin write them. `ingest` reads each whole, and Dask in pieces."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from relstore._util.messages import a_few, counted
from relstore.errors import InputError
from relstore.ingest.formats.cell_text import clean_name, name_key
from relstore.ingest.formats.source import FileRows, Source
from relstore.ingest.formats.typed import cleaned, library_errors


@dataclass(frozen=True)
class ParquetFile:
    path: Path
    height: int
    keys: dict[str, str]  # a subfolder called year=2020 holds that column for its files

    def read(self, rows: slice, columns: list[str] | None = None) -> Source:
        """These rows, of all columns or of those that have these names in any spelling."""
        with library_errors("Parquet", str(self.path)):
            scan = _scan(self.path)
            names = scan.collect_schema().names()
            scan = scan.with_columns(
                pl.lit(cell).alias(key) for key, cell in self.keys.items() if key not in names
            )
            if columns:
                spelled = {name_key(clean_name(name)): name for name in names}
                scan = scan.select(
                    pl.col(name if name in names else spelled.get(name_key(name), name)).alias(name)
                    for name in columns
                )
            frame = scan.slice(rows.start, rows.stop - rows.start).collect()
        return cleaned(Source(frame, (FileRows(str(self.path), 0, rows.start + 1),)))

    def header(self) -> Source:
        return self.read(slice(0, 0))


def parquet_files(folder: Path) -> tuple[list[ParquetFile], tuple[str, ...]]:
    """The Parquet files in a folder and its subfolders, and a note on any other files."""
    files, skipped = [], []
    try:
        for path in _visible_files(folder):
            with path.open("rb") as opened:
                if opened.read(4) != b"PAR1" and path.suffix != ".parquet":
                    skipped.append(path.name)
                    continue
            with library_errors("Parquet", str(path)):
                height = _scan(path).select(pl.len()).collect().item()
            keys = dict(part.split("=", 1) for part in path.relative_to(folder).parts[:-1] if "=" in part)
            files.append(ParquetFile(path, height, keys))
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from None
    if not files:
        raise InputError(
            f"The folder {folder} holds no Parquet files. Ingest others by name, as in FOLDER/*.csv."
        )
    note = f"Skipped {counted(len(skipped), 'file')} in other formats: {a_few(skipped)}."
    return files, (note,) if skipped else ()


def _visible_files(folder: Path) -> Iterator[Path]:
    """A leading dot or underscore marks unfinished work and bookkeeping."""
    for path in sorted(path for path in folder.iterdir() if not path.name.startswith((".", "_"))):
        yield from _visible_files(path) if path.is_dir() else [path]


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False, low_memory=True)
