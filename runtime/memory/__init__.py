"""The cells of each object, and their first contents."""
