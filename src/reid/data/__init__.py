"""Crops of people from any data set, as one sample type."""
