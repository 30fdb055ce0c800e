"""Sensors: the rays, grids and pixels round a body. Batches and the compiled tasks share them."""
