"""Facts about a kernel that need no solver."""
