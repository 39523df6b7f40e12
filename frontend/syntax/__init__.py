"""Syntax trees, and what they know that the IR has lost."""
