"""The web face of a host. It checks who is asking, and forwards."""
