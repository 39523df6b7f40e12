"""The symbolic analysis: IR in, proofs and candidate inputs out."""
