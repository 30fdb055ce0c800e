"""Holds worlds and environments: their locks, the memory budget and the scheduling of work. It knows no HTTP."""
