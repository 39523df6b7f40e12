"""Questions to z3, and soft constraints."""
