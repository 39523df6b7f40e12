"""What a kernel's caller is assumed to do, and inputs that do it."""
