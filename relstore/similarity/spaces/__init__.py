"""The similarities among one mode's entities, in forms that never hold all pairs."""
