"""What host code says of its launches."""
