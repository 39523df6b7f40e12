"""The replay: IR, a launch and inputs in, hazards out."""
