"""Where work-items wait for each other."""
