"""The `bench` command: fixed scenes that time the engine, and a load test of a running service."""
