"""A module for each stage of a tick."""
