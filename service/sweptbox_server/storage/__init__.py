"""The files of a state folder: an SQLite database of snapshots and journals, and a mark of its last commits."""
