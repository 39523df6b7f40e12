"""Runs the IR on NumPy arrays."""
