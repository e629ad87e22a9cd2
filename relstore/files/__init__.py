"""Files and frames in, one raw table out. What the columns mean is decided in `relstore.tables`."""

from relstore.files.read import from_frame, read_files, table_name
from relstore.files.source import Source

__all__ = ["Source", "from_frame", "read_files", "table_name"]
