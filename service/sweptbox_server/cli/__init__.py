"""The `sweptbox` command."""
