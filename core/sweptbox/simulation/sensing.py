"""Runs a sensor on some bodies of every world of a batch. `slots` is always (worlds, bodies)."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sweptbox.definitions.sensors import BatchRays, Colour, GridRequest, PixelRequest, RayRequest
from sweptbox.errors import InvalidInput
from sweptbox.kernels.sensors.grids import sense_grids
from sweptbox.kernels.sensors.pixels import sense_pixels
from sweptbox.kernels.sensors.rays import sense_rays
from sweptbox.runtime.tables import Array
from sweptbox.simulation.layers import check_layers
from sweptbox.simulation.origins import Origin
from sweptbox.simulation.rows import Rows
from sweptbox.simulation.sensor_setup import new_sensor, palette_index
from sweptbox.simulation.workspace import Workspace


def _run_sensor(
    rows: Rows,
    entry: Callable[..., int],
    arguments: tuple[Any, ...],
    shape: tuple[int, int] = (1, 1),
    cell: float = 1.0,
    colours: Mapping[str, Colour] | None = None,
) -> None:
    """Calls a sensor's kernel for all worlds, with a sensor record for each thread."""

    def run_range(workspace: Workspace, first: int, end: int) -> int:
        sensor = new_sensor(rows.dimensions, shape, cell, colours or {})
        return entry(rows.worlds.records, *arguments, sensor.records, workspace.records, first, end)

    rows.simulation.run(run_range)


def cast_rays(rows: Rows, slots: Array, directions: Array, request: RayRequest) -> BatchRays:
    """Returns what a ray in each direction meets, from each body."""
    check_layers("mask", request.mask, rows.origins.layer_names)
    lengths = np.sqrt((directions * directions).sum(axis=1, keepdims=True))
    if not lengths.all():
        raise InvalidInput(f"directions[{lengths.argmin()}] is zero, and points nowhere")
    lengths[np.abs(lengths - 1) < 1e-12] = 1  # so that a unit vector keeps its bits
    steps = directions / lengths * request.length
    shape = (*slots.shape, len(steps))
    places = rows.origins.places
    hits = BatchRays(np.empty(shape), np.empty(shape, np.int64))
    masks = rows.each(rows.origins.bits((request.mask,)))
    inputs = slots.ravel(), masks.ravel(), steps, int(request.triggers)
    outputs = rows.origin, places.ravel(), places.shape[1], hits.fraction.ravel(), hits.body.ravel()
    _run_sensor(rows, sense_rays[rows.dimensions], (*inputs, *outputs))
    return hits


def fill_grids(rows: Rows, slots: Array, request: GridRequest) -> Array:
    """Returns the grids round each body, as (worlds, bodies, layers, rows, columns)."""
    for layers in request.layers:
        check_layers("layers", layers, rows.origins.layer_names)
    cells = np.zeros((*slots.shape, len(request.layers), *request.shape), np.uint8)
    masks = rows.each(rows.origins.bits(request.layers))
    arguments = slots.ravel(), masks.ravel(), cells.ravel()
    _run_sensor(rows, sense_grids[rows.dimensions], arguments, request.shape, request.cell)
    return cells


def draw_pixels(rows: Rows, slots: Array, request: PixelRequest) -> Array:
    """Returns the picture round each body, as (worlds, bodies, rows, columns, 3)."""

    def inks_of(origin: Origin) -> list[int]:
        return [palette_index(template, request.colours) for template in origin.scene.templates]

    check_layers("colours", tuple(request.colours), rows.origins.layer_names)
    inks = rows.origins.table(("inks", *request.colours), inks_of, np.uint8)
    pixels = np.empty((*slots.shape, *request.shape, 3), np.uint8)
    arguments = slots.ravel(), rows.origin, inks.ravel(), inks.shape[1], pixels.ravel()
    _run_sensor(rows, sense_pixels[rows.dimensions], arguments, request.shape, request.scale, request.colours)
    return pixels
