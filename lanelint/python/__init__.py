"""Kernels that Python programs keep in strings and launch through pyopencl."""
