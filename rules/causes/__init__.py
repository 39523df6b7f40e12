"""Tells which hazards have one cause. In doubt they stay apart, so that no fault hides behind another."""
