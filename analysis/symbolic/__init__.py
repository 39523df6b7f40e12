"""Symbolic execution of one arbitrary work-item."""
