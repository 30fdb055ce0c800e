"""Finds the routes that a controlled body can take, by running the real tick. Start at `searches.py`."""
