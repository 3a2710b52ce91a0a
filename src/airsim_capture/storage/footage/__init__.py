"""Reads what a real flight leaves behind: its video, tracks, telemetry and identities."""
