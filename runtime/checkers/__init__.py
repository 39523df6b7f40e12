"""What watches a replay for faults."""
