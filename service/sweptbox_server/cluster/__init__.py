"""Hosts in Ray actors. Ray reads its settings when it is imported, so only `actor`, `ledger` and `router` import it."""
