"""Hosts in Ray actors. Ray reads its settings on import, so only `actor` and `dispatcher` import it at the top."""
