"""Sets up the sensors of batches and environments, and chooses the colours of their pixels."""

import colorsys
import zlib
from collections.abc import Mapping

import numpy as np

from sweptbox.definitions.bodies import takes_inputs
from sweptbox.definitions.sensors import Colour
from sweptbox.kernels.sensors.state import Sensor
from sweptbox.runtime.tables import Table
from sweptbox.simulation.layers import names_in
from sweptbox.simulation.templates import Template

# Observations must never change, so these are not the colours of pictures, which may.
SCENERY = (24, 29, 41), (104, 118, 148), (94, 214, 200), (48, 56, 76)  # blank, solid, one-way and floor
BY_ROLE = {
    "player": (84, 170, 255),
    "trigger": (190, 140, 255),
    "movable": (255, 156, 84),
    "lightweight": (255, 150, 206),
    "immovable": (150, 160, 180),
}
BY_LAYER = {"coin": (255, 208, 70), "hazard": (255, 72, 72), "goal": (104, 226, 120), "player": BY_ROLE["player"]}
HUES = [
    tuple(round(255 * part) for part in colorsys.hsv_to_rgb((hue + 0.5) / 16, saturation, value))
    for hue in range(16)
    for saturation, value in ((0.9, 0.75), (0.35, 1.0))
]
PALETTE = [*SCENERY, *BY_ROLE.values(), *BY_LAYER.values(), *HUES]


def ink_of(body: Template | None, colours: Mapping[str, Colour]) -> int:
    """A body's place in the palette, which `colours` extends: by its layers if they are named, or else by its role."""
    if body is None:
        return 0
    layers = [layer for layer in names_in(body.layer) if layer not in ("default", "level", "*")]
    for place, layer in enumerate(colours):
        if layer in names_in(body.layer):
            return len(PALETTE) + place
    if layers:
        known = [BY_LAYER[layer] for layer in layers if layer in BY_LAYER]
        return PALETTE.index(known[0] if known else HUES[zlib.crc32(layers[0].encode()) % len(HUES)])
    role = "trigger" if body.trigger else "player" if takes_inputs(body.controller) else body.movability
    return PALETTE.index(SCENERY[2] if body.one_way else BY_ROLE[role])


def new_sensor(dimensions: int, shape: tuple[int, int], cell: float, colours: Mapping[str, Colour]) -> Table:
    """A sensor for one thread, with this many rows and columns."""
    table = Table(Sensor, dimensions)
    table.reserve("own", 1)
    table.bind("palette", (np.array([*PALETTE, *colours.values()]) @ (1, 1 << 8, 1 << 16)).astype(np.int32)[None])
    table.records["point"]["axes"] = np.eye(dimensions)
    table.records["rows"], table.records["columns"], table.records["cell"] = *shape, cell
    return table
