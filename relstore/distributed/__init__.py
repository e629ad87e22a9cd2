"""Solves on Dask. The ties stay on the workers, and the client holds only what grows with entities.

`coverage` works without Dask installed.
"""
