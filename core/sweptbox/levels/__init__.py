"""Levels: a reader for each format, one description, one compiler from that to edges and boxes, the index, and edits.

Start at `loading.py`. The client uses `files.py`, so this file imports nothing.
"""
