"""The pipeline of one run, in row numbers."""
