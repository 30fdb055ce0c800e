"""The `bench` command: fixed scenes that time the engine, and a load test of a running service.

`scenes/` describes each scene apart from any engine. `workloads.py`, `calls.py` and `games.py` run them in Sweptbox,
and `timing.py` times and reports. On a running service, `load.py` is the load of many clients and `remote.py` a game's
work, which goes through `connections.py`; `own_worlds.py` deletes what they made.
"""
