"""A reader for each level format. `formats` chooses among them."""
