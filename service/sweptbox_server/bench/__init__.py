"""The `bench` command: fixed scenes that time the engine, and a load test of a running service.

`scenes/` describes each scene apart from any engine. `workloads.py` and `calls.py` run them in Sweptbox, `timing.py`
times and reports, and `load.py` is the load test.
"""
