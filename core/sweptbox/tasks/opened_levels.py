"""The levels of a compiled task as they come from the level compiler, before their tile maps are made."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from sweptbox.definitions.environments import WorldLevel
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidLevel
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.layers import LayerBits
from sweptbox.simulation.templates import Template
from sweptbox.world import World

WORLD_TILE_SIZE = 16.0  # for a world, which has no tile size


class OpenedLevels(NamedTuple):
    """Some levels at tick 0, all with the same number of slots."""

    worlds: Table
    templates: list[Template | None]
    kinds: Array
    """(levels, slots) Each body's place in `templates`."""
    slots_of: Callable[[int], dict[str, int]]
    """Returns the slot of each id, in one of the levels."""
    layers: LayerBits
    bounds: Array
    """(levels, 4) Left, top, width and height."""
    tile_size: float | tuple[float, float]
    waypoints: Array
    """(n, 2) Of their paths."""
    max_found: int
    level_bytes: int
    level_memory: Any
    """Whatever owns the memory of their levels."""

    @classmethod
    def from_world(cls, world: World, source: LevelSource | WorldLevel) -> Self:
        """Returns one level, which takes over the world's table."""
        scene = world.simulation.scene
        slots = scene.slots
        first_position = world.positions[0] if len(world) else (0, 0)
        bounds = world.report.bounds if world.report else (*first_position, 0, 0)
        return cls(
            worlds=scene.table,
            templates=scene.templates,
            kinds=np.arange(len(scene.ids))[None],
            slots_of=lambda _: slots,
            layers=scene.layers,
            bounds=np.array([bounds], float),
            tile_size=source.tile_size if isinstance(source, LevelSource) else WORLD_TILE_SIZE,
            waypoints=np.vstack([np.empty((0, 2)), *(path["centre"] for path in scene.paths.values())]),
            max_found=scene.level_index.max_found,
            level_bytes=scene.level_index.nbytes + scene.python_bytes + world.start.nbytes,
            level_memory=scene.level_index,
        )


def open_level(source: LevelSource | WorldLevel, settings: dict[str, Any], limits: Limits) -> World:
    """Returns a level's world at tick 0. One that was given as a world keeps its own settings."""
    if isinstance(source, LevelSource):
        world = World(limits, **settings)
        world.load_level(source)
        return world
    world = World.from_snapshot(source.data, limits)
    if world.settings.dimensions != 2:
        raise InvalidLevel("it is a 3D world, and the compiled tasks are 2D; write a Task for it")
    world.checkpoint()
    start = dataclasses.replace(world.start, tick=0, shortfall=0.0, carry=0.0, links=world.start.links[:0])
    return World.from_scene(start.to_scene(), start, limits)
