"""The OpenCL C front end."""
