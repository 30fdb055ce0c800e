"""The stages of a tick, a module for each. `tick.py` calls them in order."""
