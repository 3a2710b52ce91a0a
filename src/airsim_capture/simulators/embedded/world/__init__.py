"""The town: its ground, buildings, street furniture and places."""
