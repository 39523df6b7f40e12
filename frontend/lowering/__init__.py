"""What every C front end builds the IR with."""
