"""The names, defaults and limits that Python and HTTP users share. Nothing here imports numba."""
