"""What each cluster is, and how far to trust it."""
