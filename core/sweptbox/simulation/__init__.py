"""The Python side of a running world: its scene, edits, runs, queries and results."""
