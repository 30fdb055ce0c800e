"""What a state folder holds: the SQLite database, the entries of its journal, and the mark of how far it had got."""
