"""Poses, the pinhole camera and boxes. Every axis convention lives here."""
