"""Tables as sparse matrices. Only `ids` and `build` know Polars; the rest is NumPy and SciPy."""
