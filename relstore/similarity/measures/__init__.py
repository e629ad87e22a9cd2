"""Each measure turns a network into one space per mode."""
