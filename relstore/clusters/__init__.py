"""Each method turns a space into groups."""
