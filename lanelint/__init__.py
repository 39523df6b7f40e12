"""A linter and race detector for GPU kernels. `lanelint.api` is its Python interface."""

import os

__version__ = "0.1.0"

# The command sets this for itself if the user has not, and must not pass it on to a program that it runs.
HAD_BLAS_THREADS = "OPENBLAS_NUM_THREADS" in os.environ
