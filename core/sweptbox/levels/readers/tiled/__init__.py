"""Tiled maps, as TMX, JSON or Lua."""
