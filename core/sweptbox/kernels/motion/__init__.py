"""How one body moves among its solids, and what happens when two movers meet. The stages call these."""
