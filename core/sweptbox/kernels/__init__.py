"""Compiled code: the tick, queries and sensors. Start at `tick.py`.

Nothing here allocates, checks its input, or imports from the rest of the package other than `runtime`.
"""
