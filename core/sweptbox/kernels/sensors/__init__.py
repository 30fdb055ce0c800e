"""What a body senses round it: rays, grids and pixels. Batches and the compiled tasks share these."""
