"""The HTTP service and the `sweptbox` command."""
