"""What a solve gives back: the numbers of a run, and the frames that people read."""
