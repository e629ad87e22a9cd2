"""Every entity's most similar others, without comparing all pairs on large tables."""
