"""Tiled maps, as TMX or JSON."""
