"""Plans: options and a seed, from which shots are computed on demand."""
