"""The compiled parts of a search. `expand.py` runs before each tick and `prune.py` after; `state.py` has the data."""
