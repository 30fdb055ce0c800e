"""The rows of a batch: which origin each began as, and restarting, reading and writing them."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from sweptbox.kernels.data.state import World
from sweptbox.kernels.rows.readings import read_vectors
from sweptbox.kernels.rows.restarts import restart_rows
from sweptbox.kernels.rows.writes import write_fields
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.driver import Simulation
from sweptbox.simulation.origins import Origin, Origins, make_room, pass_on_layers
from sweptbox.simulation.results import read_field
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.writes import adopt_writes


class Rows:
    """Running copies of origins. A source is a numbered place that holds an origin, and can be given another."""

    def __init__(self, origins: Origins, listed: Array, source: Array, origin: Array, worlds: Table, threads: int):
        self.origins = origins
        self.worlds = worlds
        self.dimensions = worlds.dimensions
        self.listed = listed
        """(sources,) The origin that each holds."""
        self.source, self.origin = source, origin
        """(rows,) The source that each row restarts from, and the origin that it began as."""
        self.use_threads(threads)

    @classmethod
    def start(cls, origins: Sequence[Origin], listed: Array, source: Array, origin: Array, threads: int) -> Self:
        worlds = Table(World, origins[0].scene.dimensions, len(source))
        make_room(worlds, origins)
        rows = cls(Origins(origins), listed, source, origin, worlds, threads)
        restart_rows[rows.dimensions](worlds.records, np.arange(len(source)), rows.origins.records, origin)
        return rows

    def use_threads(self, threads: int) -> None:
        roomiest = max((origin.scene for origin in self.origins.all), key=lambda scene: scene.grid.most_found)
        self.simulation = Simulation([roomiest], self.worlds, threads)
        self.threads = threads

    def __len__(self) -> int:
        return len(self.source)

    @property
    def nbytes(self) -> int:
        """About how much memory the rows and their origins take."""
        scenes = [origin.scene for origin in self.origins.all]
        levels = sum(grid.nbytes for grid in {scene.grid for scene in scenes})
        return self.simulation.nbytes + levels + sum(scene.table.nbytes + scene.python_bytes for scene in scenes)

    def each(self, table: Array) -> Array:
        """Turns a table with a row for each origin into one with a row for each running world."""
        return table.take(self.origin, axis=0)

    def take(self, rows: Array) -> Self:
        parts = self.listed.copy(), self.source[rows], self.origin[rows], self.worlds.take(rows)
        return type(self)(self.origins.copy(), *parts, self.threads)

    def restart(self, rows: Array) -> None:
        self.origin[rows] = chosen = self.listed[self.source[rows]]
        restart_rows[self.dimensions](self.worlds.records, rows, self.origins.records, chosen)

    def replace(self, source: int, origin: Origin) -> None:
        make_room(self.worlds, [origin])
        pass_on_layers(self.origins.layer_names, [origin])
        self.listed[source] = self.origins.add(origin, self.listed, self.origin)
        if origin.scene.grid.most_found > self.simulation.scene.grid.most_found:
            self.use_threads(self.threads)

    def replace_all(self, origins: Sequence[Origin]) -> None:
        """Makes these the sources. Running rows go on, and restart from the first unless they are given another."""
        make_room(self.worlds, origins)
        pass_on_layers(self.origins.layer_names, origins)
        running, self.origin = np.unique(self.origin, return_inverse=True)
        self.origins = Origins([*(self.origins.all[place] for place in running), *origins])
        self.listed = len(running) + np.arange(len(origins))
        self.source[:] = 0
        self.use_threads(self.threads)

    def write(self, rows: Array, slots: Array, fields: Sequence[Array]) -> None:
        write_fields[self.dimensions](self.worlds.records, rows, slots, *fields)

    def read(self, slots: Array, field: str) -> Array:
        """A field of `Reading` as a new (rows, n, ...) array, given n slots for each origin. Padding reads as zeros."""
        if field not in ("position", "velocity"):
            return read_field(self.worlds, self.each(slots), field).copy()
        vectors = np.empty((len(self), slots.shape[1], self.dimensions))
        moving = int(field == "velocity")
        flat = vectors.reshape(-1, self.dimensions)
        read_vectors[self.dimensions](self.worlds.records, self.origin, slots.ravel(), moving, flat)
        return vectors

    def scene_of(self, row: int) -> Scene:
        """A copy of one row as it is now."""
        scene = self.simulation.scene_of(row, self.origins.all[self.origin[row]].scene)
        adopt_writes(scene, self.worlds, row)
        return scene
