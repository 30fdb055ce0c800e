"""Levels that are Lua tables of entities."""
