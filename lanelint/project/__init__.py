"""A run over many files: finding them, the workers, the cache, the baseline, and all writing."""
