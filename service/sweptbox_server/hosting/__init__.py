"""What it takes to host things for others: calls, turns, locks and a memory budget. It knows nothing of ASGI."""
