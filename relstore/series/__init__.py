"""Runs that follow one another: the periods of a series, or last night's run and tonight's."""
