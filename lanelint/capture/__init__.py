"""Records the launches of a running pyopencl program, and replays them."""
