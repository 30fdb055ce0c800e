"""Compiled code. Nothing here allocates, checks its input, or imports from the rest of the package."""
