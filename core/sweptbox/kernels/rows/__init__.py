"""Changes to the rows of a batch between ticks: restarts and writes."""
