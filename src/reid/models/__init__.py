"""The network, its checkpoints, and running it on images."""
