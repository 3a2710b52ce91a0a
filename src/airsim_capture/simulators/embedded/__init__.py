"""The built-in simulator: clothed people in a small town, drawn on the CPU."""
