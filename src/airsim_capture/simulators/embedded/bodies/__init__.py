"""Body shapes, the skeleton and its poses."""
