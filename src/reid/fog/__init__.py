"""Drones, edge nodes and the hub. Only the edge runs a model."""
