"""The types of every results.json."""
