"""LDtk projects and levels."""
