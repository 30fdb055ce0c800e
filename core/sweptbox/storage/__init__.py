"""Snapshots: the formats in which worlds are saved."""
