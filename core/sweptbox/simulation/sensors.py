"""Sets up sensors, chooses the colours of their pixels, and runs them on the worlds of a batch.

`slots` is always (worlds, bodies).
"""

import colorsys
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sweptbox.definitions.batches import BatchRays, Colour, GridRequest, PixelRequest, RayRequest
from sweptbox.definitions.bodies import takes_inputs
from sweptbox.errors import InvalidInput
from sweptbox.kernels.sensors.raster import sense_grids, sense_pixels
from sweptbox.kernels.sensors.rays import sense_rays
from sweptbox.kernels.sensors.sensor import Sensor
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.batch_simulation import BatchSimulation
from sweptbox.simulation.layers import as_names, check_layers
from sweptbox.simulation.start_states import StartState
from sweptbox.simulation.templates import Template
from sweptbox.simulation.workspace import Workspace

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
    layers = [layer for layer in as_names(body.layer) if layer not in ("default", "level", "*")]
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
        if layer in as_names(body.layer):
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


def _run_sensor(
    simulation: BatchSimulation,
    entry: Callable[..., int],
    arguments: tuple[Any, ...],
    shape: tuple[int, int] = (1, 1),
    cell: float = 1.0,
    colours: Mapping[str, Colour] | None = None,
) -> None:
    """Calls a sensor's kernel for all worlds, with a sensor record for each thread."""

    def run_range(workspace: Workspace, first: int, end: int) -> int:
        sensor = new_sensor(simulation.dimensions, shape, cell, colours or {})
        return entry(simulation.worlds.records, *arguments, sensor.records, workspace.records, first, end)

    simulation.runner.run(run_range)


def cast_rays(simulation: BatchSimulation, slots: Array, directions: Array, request: RayRequest) -> BatchRays:
    """Returns what a ray in each direction meets, from each body."""
    check_layers("mask", request.mask, simulation.starts.layer_names)
    lengths = np.sqrt((directions * directions).sum(axis=1, keepdims=True))
    if not lengths.all():
        raise InvalidInput(f"directions[{lengths.argmin()}] is zero, and points nowhere")
    lengths[np.abs(lengths - 1) < 1e-12] = 1  # so that a unit vector keeps its bits
    steps = directions / lengths * request.length
    shape = (*slots.shape, len(steps))
    places = simulation.starts.places
    hits = BatchRays(np.empty(shape), np.empty(shape, np.int64))
    masks = simulation.for_each_world(simulation.starts.bits((request.mask,)))
    inputs = slots.ravel(), masks.ravel(), steps, int(request.triggers)
    outputs = simulation.start_of_world, places.ravel(), places.shape[1], hits.fraction.ravel(), hits.body.ravel()
    _run_sensor(simulation, sense_rays[simulation.dimensions], (*inputs, *outputs))
    return hits


def fill_grids(simulation: BatchSimulation, slots: Array, request: GridRequest) -> Array:
    """Returns the grids round each body, as (worlds, bodies, layers, rows, columns)."""
    for layers in request.layers:
        check_layers("layers", layers, simulation.starts.layer_names)
    cells = np.zeros((*slots.shape, len(request.layers), *request.shape), np.uint8)
    masks = simulation.for_each_world(simulation.starts.bits(request.layers))
    arguments = slots.ravel(), masks.ravel(), cells.ravel()
    _run_sensor(simulation, sense_grids[simulation.dimensions], arguments, request.shape, request.cell)
    return cells


def draw_pixels(simulation: BatchSimulation, slots: Array, request: PixelRequest) -> Array:
    """Returns the picture round each body, as (worlds, bodies, rows, columns, 3)."""

    def inks_of(start: StartState) -> list[int]:
        return [palette_index(template, request.colours) for template in start.templates]

    check_layers("colours", tuple(request.colours), simulation.starts.layer_names)
    inks = simulation.starts.table(("inks", *request.colours), inks_of, np.uint8)
    pixels = np.empty((*slots.shape, *request.shape, 3), np.uint8)
    arguments = slots.ravel(), simulation.start_of_world, inks.ravel(), inks.shape[1], pixels.ravel()
    _run_sensor(
        simulation, sense_pixels[simulation.dimensions], arguments, request.shape, request.scale, request.colours
    )
    return pixels
