"""One DuckDB file: its locks, its format, and the tables in it."""
