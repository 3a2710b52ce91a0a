"""Protocols, ranking scores, attribute scores and intervals: arrays in, frozen results out."""
