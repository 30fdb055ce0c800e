"""Hosts in Ray actors. Ray reads its settings on import, so only `actor`, `ledger` and `dispatcher` import it."""
