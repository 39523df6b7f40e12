"""Names that a kernel uses and only its host program defines."""
