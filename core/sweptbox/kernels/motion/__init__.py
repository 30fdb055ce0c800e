"""How one body moves among its solids."""
