"""A linter and race detector for GPU kernels."""

__version__ = "0.1.0"
