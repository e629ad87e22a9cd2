"""Tables as sparse matrices. Only `build` knows Polars; the rest is NumPy and SciPy."""
