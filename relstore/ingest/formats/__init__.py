"""Files and frames in, one raw table out. What the columns mean is decided in `relstore.ingest.tidy`."""

from relstore.ingest.formats.read import from_frame, read_files, table_name
from relstore.ingest.formats.source import Source

__all__ = ["Source", "from_frame", "read_files", "table_name"]
