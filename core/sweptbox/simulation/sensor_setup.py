"""Sets up the sensors of batches and environments, and chooses the colours of their pixels."""

import colorsys
import zlib
from collections.abc import Mapping

import numpy as np

from sweptbox.definitions.bodies import takes_inputs
from sweptbox.definitions.sensors import Colour
from sweptbox.kernels.sensors.sensor import Sensor
from sweptbox.runtime.tables import Table
from sweptbox.simulation.layers import names_in
from sweptbox.simulation.templates import Template

# Observations must never change, so these are not the colours of pictures, which may.
ONE_WAY_COLOUR = (94, 214, 200)
SCENERY = (24, 29, 41), (104, 118, 148), ONE_WAY_COLOUR, (48, 56, 76)  # blank, solid, one-way and floor
BY_ROLE = {
    "player": (84, 170, 255),
    "trigger": (190, 140, 255),
    "movable": (255, 156, 84),
    "lightweight": (255, 150, 206),
    "immovable": (150, 160, 180),
}
BY_LAYER = {"coin": (255, 208, 70), "hazard": (255, 72, 72), "goal": (104, 226, 120), "player": BY_ROLE["player"]}
# For all other layers, by a hash of the name
HUES = [
    tuple(round(255 * part) for part in colorsys.hsv_to_rgb((hue + 0.5) / 16, saturation, value))
    for hue in range(16)
    for saturation, value in ((0.9, 0.75), (0.35, 1.0))
]
PALETTE = [*SCENERY, *BY_ROLE.values(), *BY_LAYER.values(), *HUES]


def _default_colour(body: Template) -> tuple[int, ...]:
    """Returns a body's colour: by its layers if it has any of its own, and otherwise by its role."""
    layers = [layer for layer in names_in(body.layer) if layer not in ("default", "level", "*")]
    for layer in layers:
        if layer in BY_LAYER:
            return BY_LAYER[layer]
    if layers:
        return HUES[zlib.crc32(layers[0].encode()) % len(HUES)]
    if body.one_way:
        return ONE_WAY_COLOUR
    if body.trigger:
        return BY_ROLE["trigger"]
    if takes_inputs(body.controller):
        return BY_ROLE["player"]
    return BY_ROLE[body.movability]


def palette_index(body: Template | None, colours: Mapping[str, Colour]) -> int:
    """Returns a body's place in the palette. `colours` gives layers their own colours, which come after PALETTE."""
    if body is None:
        return 0
    for place, layer in enumerate(colours):
        if layer in names_in(body.layer):
            return len(PALETTE) + place
    return PALETTE.index(_default_colour(body))


def new_sensor(dimensions: int, shape: tuple[int, int], cell: float, colours: Mapping[str, Colour]) -> Table:
    """Returns a sensor record for one thread, with `shape` rows and columns of the size `cell`."""
    table = Table(Sensor, dimensions)
    table.reserve("own", 1)
    channels = np.array([*PALETTE, *colours.values()])
    palette = channels @ (1, 1 << 8, 1 << 16)
    table.bind("palette", palette.astype(np.int32)[None])
    table.records["point"]["axes"] = np.eye(dimensions)
    table.records["rows"], table.records["columns"] = shape
    table.records["cell"] = cell
    return table
