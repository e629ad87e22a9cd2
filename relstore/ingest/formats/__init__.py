"""Files and frames in, one raw table out. What the columns mean is decided in `relstore.ingest.tidy`."""

from relstore.ingest.formats.in_memory import Frame, as_polars, from_frame
from relstore.ingest.formats.read import read_files, table_name
from relstore.ingest.formats.source import Source

__all__ = ["Frame", "Source", "as_polars", "from_frame", "read_files", "table_name"]
