"""Hosted worlds: their operations and their storage."""
