"""Experiments: a model and a data set in, saved results out."""
