"""The memory layouts that kernels read and write, and the small operations on them."""
