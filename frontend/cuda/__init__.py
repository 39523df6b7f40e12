"""The CUDA and HIP front end, on libclang."""
