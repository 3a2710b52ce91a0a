"""Embeddings and attribute probabilities, cached by model, data and degradation."""
