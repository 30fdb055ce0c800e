"""The models of requests and replies, beyond the definitions of the core and the client."""
