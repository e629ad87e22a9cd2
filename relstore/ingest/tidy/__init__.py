"""Raw columns in, a checked relation, link table or attribute table out."""

from relstore.ingest.formats.cell_text import id_text, id_text_expr
from relstore.ingest.tidy.layout import Layout
from relstore.ingest.tidy.table import Table
from relstore.ingest.tidy.tidying import combine, tidy, tidy_hybrid_links
from relstore.ingest.tidy.where import filter_rows

__all__ = [
    "Layout",
    "Table",
    "combine",
    "filter_rows",
    "id_text",
    "id_text_expr",
    "tidy",
    "tidy_hybrid_links",
]
