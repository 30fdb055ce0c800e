"""The steps by which movers that meet are kept apart. `stages/contacts.py` calls them in order."""
