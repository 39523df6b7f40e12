"""Kernels in the strings of a Python file, which is read and never run."""
