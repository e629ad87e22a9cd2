"""Raw columns in, a checked relation, link table or attribute table out."""

from relstore.files.text import id_text, id_text_expr
from relstore.tables.layout import Layout
from relstore.tables.table import Table
from relstore.tables.tidying import combine, tidy, tidy_hybrid_links
from relstore.tables.where import filter_rows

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
