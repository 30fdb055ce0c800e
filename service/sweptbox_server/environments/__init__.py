"""Batches of environments on a server. They are never stored."""
