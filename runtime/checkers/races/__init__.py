"""The replay's race detector."""
