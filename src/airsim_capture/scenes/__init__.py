"""What a simulator is asked to draw, as plain data."""
