"""The search for a fix, and its recheck."""
