"""Files as text: reading them, finding them in a repository, and the kernels inside them."""
