"""The layouts that kernels read and write."""
