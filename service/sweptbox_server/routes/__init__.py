"""The FastAPI routes: a typed handler for each operation, and the sockets that call the same handlers."""
