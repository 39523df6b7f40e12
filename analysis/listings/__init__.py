"""What can be worked out about AMD assembly: its wait counters, and the waves that reach a global wave sync."""
