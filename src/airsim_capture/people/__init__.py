"""The 26 attributes, manifests and random casts."""
