"""Tables as sparse matrices. Only `numbering` and `build` know Polars; the rest is NumPy and SciPy."""
