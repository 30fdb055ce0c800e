"""What a state folder holds: the SQLite database, and the entries of its journal."""
