"""A simulation as files that `ingest` reads with no column options."""

from __future__ import annotations

import os
from contextlib import ExitStack
from pathlib import Path

from relstore._util.messages import a_few
from relstore._util.replacing import format_of, replacing
from relstore.errors import OptionError, StoreError
from relstore.simulate.models import Simulation


def write(simulation: Simulation, file: str | os.PathLike[str], *, replace: bool = False) -> dict[str, Path]:
    """Write the ties to `file`, and the truth and any links beside it. Returns the paths by those names.

    Args:
        simulation: From `parties`, `ring` or `documents`.
        file: Ends in .parquet or .csv.
        replace: Overwrite files that exist.

    >>> from relstore.simulate import parties
    >>> [path.name for path in write(parties(), "poll.csv").values()]
    ['poll.csv', 'poll_parties.csv']
    """
    file = Path(file)
    format_of(file, ".parquet", ".csv")
    if simulation.ties.is_empty():
        raise OptionError("This draw has no ties, so there is nothing to write. Raise --chance or the size.")
    paths = {"ties": file, "truth": file.with_name(f"{file.stem}_{simulation.truth_name}.csv")}
    if simulation.links is not None:
        paths["links"] = file.with_stem(f"{file.stem}_links")
    taken = [str(path) for path in paths.values() if os.path.lexists(path)]
    if taken and not replace:
        raise StoreError(f"Writing would overwrite {a_few(taken)}. Choose another name, or pass --replace.")
    for folder in filter(os.path.isdir, taken):
        raise StoreError(f"{folder!r} is a folder. Choose another name.")
    # No file takes its place until all are whole, so that ties never sit beside another draw's labels.
    with ExitStack() as drafts:
        for part, path in paths.items():
            frame, draft = getattr(simulation, part), drafts.enter_context(replacing(path))
            (frame.write_csv if draft.suffix == ".csv" else frame.write_parquet)(draft)
    return paths
