"""The compiled parts of a search, round the ticks: `choose.py` sets worlds up, and `sift.py` reads them."""
