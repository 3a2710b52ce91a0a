"""Plumbing shared by both commands: errors, safe writes, codecs and progress."""
