"""The Simulator protocol and its implementations."""
