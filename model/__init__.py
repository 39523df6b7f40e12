"""What every layer shares: the IR and its meaning, launches, targets, hazards and findings."""
