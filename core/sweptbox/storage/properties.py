"""Saves and loads the sizes, rotations, dampings and movabilities that have been written to a batch."""

from typing import Annotated

import numpy as np
from pydantic import Field

from sweptbox.definitions.limits import MemoryClaim
from sweptbox.definitions.values import MAX_MAGNITUDE, MIN_SIZE, Id
from sweptbox.kernels.batch_writes import restore_properties
from sweptbox.kernels.data.state import IMMOVABLE
from sweptbox.runtime.tables import Array
from sweptbox.simulation.batch_simulation import BatchSimulation, Sharing
from sweptbox.simulation.batch_writes import LEAST_QUATERNION
from sweptbox.simulation.encoding import MOVABILITIES
from sweptbox.simulation.properties import as_records, defined_properties, numbers_per_body
from sweptbox.storage.columns import pack_rows, unpack_rows
from sweptbox.storage.envelope import Saved, require


class SavedProperties(Saved):
    """The written properties of the bodies that have any."""

    ids: Annotated[list[Id], Field(min_length=1, fail_fast=True)]
    numbers: bytes
    """Packed rows of float64, for each id and then each world.

    A row has the size, the radius, degrees, a quaternion, the damping of each axis, the movability's number and a 1.
    It is all zeros where nothing has been written.
    """


def save_properties(simulation: BatchSimulation) -> SavedProperties | None:
    """Returns the written properties that are in force, if there are any."""
    properties = simulation.current_properties()
    is_written = as_records(properties.numbers, simulation.dimensions)["written"] != 0
    ids = [id for id, place in properties.places.items() if is_written[place].any()]
    if not ids:
        return None
    places = properties.places_of(ids)
    numbers = np.where(is_written[places, :, None], properties.numbers[places], 0.0)
    return SavedProperties(ids=ids, numbers=pack_rows(numbers.reshape(-1, numbers.shape[-1]).astype("<f8")))


def _check_values(numbers: Array, dimensions: int) -> None:
    """Refuses (bodies, numbers) properties that no write could have given."""
    require(np.abs(numbers) <= MAX_MAGNITUDE, "properties")
    records = as_records(numbers, dimensions)
    shape = records["shape"]
    is_box = (shape["size"] >= MIN_SIZE).all(axis=1) & (shape["radius"] == 0)
    is_sphere = (shape["size"] == 0).all(axis=1) & (shape["radius"] >= MIN_SIZE)
    require(is_box | is_sphere, "size")
    require(sum(shape["quaternion"][part] ** 2 for part in "xyzw") >= LEAST_QUATERNION, "rotation")
    require((records["damping"] >= 0) & (records["damping"] <= 1), "damping")
    require(np.isin(records["weight"], list(MOVABILITIES.values())), "movability")
    require(records["written"] == 1, "properties")


def load_properties(saved: SavedProperties, simulation: BatchSimulation, claim: MemoryClaim) -> None:
    """Gives the bodies of worlds that have just started their saved properties."""
    starts = simulation.starts
    dimensions = simulation.dimensions
    ids = saved.ids
    known = {id for start in starts for id in start.slots}
    require(simulation.sharing is Sharing.NOTHING and len(known.intersection(ids)) == len(ids), "properties")
    row_type = np.dtype(("<f8", numbers_per_body(dimensions)))
    claim(len(ids) * (len(simulation) + len(starts)) * row_type.itemsize)
    numbers = unpack_rows(saved.numbers, row_type, "properties", len(ids) * len(simulation))
    numbers = numbers.astype(np.float64, copy=False).reshape(len(ids), len(simulation), -1)

    places, rows = np.nonzero(numbers.any(axis=2))
    written = numbers[places, rows]
    _check_values(written, dimensions)
    bodies = simulation.start_of_world[rows], places
    weights = as_records(written, dimensions)["weight"]
    require(starts.flags(ids, "is there")[bodies], "properties")
    require(~starts.flags(ids, "must be immovable")[bodies] | (weights == IMMOVABLE), "movability")
    require(~starts.flags(ids, "patrols")[bodies] | (weights != IMMOVABLE), "movability")

    simulation.properties.add(ids)
    simulation.current_properties().numbers[: len(ids)] = numbers
    if (weights != as_records(defined_properties(starts, ids), dimensions)["weight"][bodies]).any():
        simulation.properties.allow_any_movability(simulation.worlds, starts, ids)
    slots = starts.slots_of("ids", ids)[bodies]
    restore_properties[dimensions](simulation.worlds.records, np.ascontiguousarray(rows), slots, written)
