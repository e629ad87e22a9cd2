"""The similarities among one mode's entities, in forms that never hold all pairs.

Code outside this package asks a `Space` what it can do, and never which kind it is.
"""
