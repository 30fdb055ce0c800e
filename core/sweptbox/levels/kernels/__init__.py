"""The compiled parts of building and editing a level. The searches that a tick makes are in `sweptbox.kernels`."""
