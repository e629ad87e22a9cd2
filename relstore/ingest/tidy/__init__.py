"""Raw columns in, a checked relation, link table or attribute table out."""

from relstore.ingest.formats.cell_text import id_text, id_text_expr
from relstore.ingest.tidy.appending import appended
from relstore.ingest.tidy.layout import Layout
from relstore.ingest.tidy.over_time import merge_over_time, with_rule_over_time
from relstore.ingest.tidy.table import Table
from relstore.ingest.tidy.tidying import tidy

__all__ = [
    "Layout",
    "Table",
    "appended",
    "id_text",
    "id_text_expr",
    "merge_over_time",
    "tidy",
    "with_rule_over_time",
]
