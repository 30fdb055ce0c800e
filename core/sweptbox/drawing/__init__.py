"""The parts of `sweptbox.pictures`: its colours, and the drawing of 3D worlds."""
