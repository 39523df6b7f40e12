"""The assumptions that nearly every proof makes. A report states them once for a run."""

NO_OVERLAP = "pointer arguments do not overlap"
NO_OVERFLOW = "indices and counters do not overflow"
USUAL = (NO_OVERLAP, NO_OVERFLOW)
