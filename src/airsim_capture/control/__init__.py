"""Drives a simulator through a plan, and checks what came back."""
