"""Attribute filters, their calibration, and the gallery index."""
