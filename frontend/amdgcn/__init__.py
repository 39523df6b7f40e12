"""AMD assembly: files of it, and the statements that OpenCL and HIP kernels embed."""
