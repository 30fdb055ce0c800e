"""All of a world that changes: its bodies, their names, and the clock."""

import heapq
import math
import weakref
from array import array
from bisect import bisect_left, insort
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from typing import Any, Self

import numpy as np

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.crowds import Crowd
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.values import Layers
from sweptbox.errors import InvalidInput
from sweptbox.kernels.data import state
from sweptbox.kernels.edits import (
    BodyRecord,
    place_bodies,
    read_bodies,
    remove_body,
    unsettle,
    unsettle_near,
    write_bodies,
)
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.encoding import check_body, encode, encode_all, encode_name, encode_path, encode_traits
from sweptbox.simulation.identities import Roll, new_ids, take_dead_slots
from sweptbox.simulation.layers import NAMED_BITS, LayerBits
from sweptbox.simulation.level_grid import Grid
from sweptbox.simulation.memory import capacity_of, reserve_bodies, reserve_controls, reserve_fixtures
from sweptbox.simulation.shelves import Shelves
from sweptbox.simulation.templates import NO_EXTRAS, TEMPLATE_BYTES, Template, template_of

RECENT_TEMPLATES = 32  # that later bodies can share
SLOT_BYTES = 200  # of Python's objects: an id with its entries
RECORDS_AT_ONCE = 8192  # bounds the memory in which bodies come and go
NO_RECORDS = np.empty(0, np.uint8)


class Scene:
    """The bodies of a world. An edit either happens whole or raises first, and its cost follows what it changes."""

    def __init__(self, settings: Settings, grid: Grid, capacity: int = 1) -> None:
        self.settings = settings
        self.dimensions = settings.dimensions
        self.grid = grid
        self.layers = LayerBits()
        self.slots: dict[str, int] = {}  # of live bodies, oldest first
        self.ids: list[str] = []  # by slot; a removed body keeps its id for its last `exit`
        self.templates: list[Any] = []  # by slot: a `Template`, or None for a dead one
        self.shelves = Shelves()
        self.generated = 0
        self.shortfall = 0.0  # seconds by which short ticks fell short of `dt`
        self.carry = 0.0  # seconds of `elapsed` not yet run
        self._dead: list[int] = []  # a heap of slots
        self._movers = array("q")  # the sorted slots of the live bodies that are not immovable
        self._recent: dict[Template, Template] = {}
        self.template_count = 0  # of all the small ones that it has had, so at least of those that it has
        self.large_bytes = 0  # of the large templates of its bodies
        self.dropped_bytes = 0  # of the templates that its bodies have given up
        self._zone_count = 0
        self._has_names = False  # some body has had an `ignore`
        self._order: Array | None = None
        self.roll = Roll(self.slots)
        """`slots` for a result to keep. They are copied only if they change while it does."""
        self.table = Table(state.World, self.dimensions)
        reserve_bodies(self.table, max(capacity, 1))
        self.table.reserve("links", 0)
        up = settings.up
        world = self.table.record
        world.up, world.vertical = up, [part != 0 for part in up].index(True)
        world.gravity = max(map(abs, settings.gravity or (0.0,)))
        world.dt = settings.dt
        world.max_fall_speed = math.inf if settings.max_fall_speed is None else settings.max_fall_speed
        world.substeps = settings.substeps if settings.solver == "axis" else 0
        world.iterations = settings.iterations
        world.stale = True
        world.level = type(world.level).from_buffer_copy(grid.table.record)

    def __getitem__(self, component: str) -> Any:
        """A component's records or columns, by slot."""
        return self.table.first(component)

    @property
    def tick(self) -> int:
        tick: int = self.table.record.tick
        return tick

    @property
    def capacity(self) -> int:
        return capacity_of(self.table)

    @property
    def links(self) -> Array:
        return self.table.arrays["links"][0, : self.table.record.link_count]

    @property
    def paths(self) -> dict[int, Array]:
        """The stops of each slot that has a path."""
        return self.shelves.runs["stops"]

    @property
    def order(self) -> Array:
        """The slots of the live bodies, oldest first."""
        if self._order is None:
            self._order = np.fromiter(self.slots.values(), np.int64, len(self.slots))
        return self._order

    @property
    def python_bytes(self) -> int:
        """About how much memory its ids and templates take."""
        return (
            SLOT_BYTES * len(self.ids) + TEMPLATE_BYTES * min(self.template_count, len(self.slots)) + self.large_bytes
        )

    def copy(self) -> Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self), _dead=self._dead[:], _movers=self._movers[:], _recent={})
        twin.table, twin.slots, twin.shelves = self.table.copy(), self.slots.copy(), self.shelves.copy()
        twin.ids, twin.templates, twin.roll = self.ids[:], self.templates[:], Roll(twin.slots)
        return twin

    def check_ids(self, field: str, ids: Iterable[str], known: Container[str] | None = None) -> None:
        """Refuses a field of a request that names a body which is not here, or else not among those `known`."""
        if isinstance(ids, str):
            raise InvalidInput(f"{field}: give a list of ids, such as [{ids!r}]")
        if isinstance(ids, dict):
            raise InvalidInput(f"{field}: give a list of ids here; only a step and a rollout select by layer")
        for id in ids:
            if id not in (known or self.slots):
                raise InvalidInput(f"{field}: there is no body {id!r} in this world")

    def add(self, bodies: Sequence[Body]) -> list[str]:
        if type(bodies) is Crowd:
            return self._add_crowd(bodies)
        ids, generated = self.name([body.id for body in bodies])
        templates = self.admit(bodies)
        memory = bytearray()
        origin = (0.0,) * self.dimensions
        encoded: dict[int, Any] = {}
        for body, template in zip(bodies, templates, strict=True):
            if (record := encoded.get(id(template))) is None:
                record = encoded[id(template)] = encode(template, self.settings, self.layers)
            record.dynamics.placed[:] = body.position or origin
            record.motion.velocity[:] = body.velocity or origin
            memory += record
        return self._add_records(ids, generated, templates, np.frombuffer(memory, layout(BodyRecord, self.dimensions)))

    def add_copies(self, body: Body, positions: Array, velocities: Array) -> list[str]:
        ids, generated = self.name([None] * len(positions))
        templates = self.admit([body])
        self.generated = generated
        self._add_many(ids, templates, np.zeros(len(ids), np.int32), positions, velocities)
        return ids

    def _add_crowd(self, crowd: Crowd) -> list[str]:
        """Adds a level's bodies to a scene that has none. It is of no use if this raises."""
        templates = self.admit(crowd.firsts())
        self._add_many(crowd.ids, templates, crowd.kinds, *crowd.vectors(self.dimensions), len(crowd.others))
        return crowd.ids + self.add(crowd.others)

    def _add_many(
        self,
        ids: list[str],
        templates: list[Template],
        kinds: Array,
        positions: Array,
        velocities: Array,
        spare: int = 0,
    ) -> None:
        def place(records: Array, part: slice) -> None:
            records["dynamics"]["placed"], records["motion"]["velocity"] = positions[part], velocities[part]
            place_bodies[self.dimensions](records)

        self._reserve(len(self.slots) + len(ids) + spare)
        encoded = encode_all(templates, self.settings, self.layers)
        self.store_many(self._take_slots(len(ids)), ids, templates, encoded, kinds, place)

    def _add_records(self, ids: list[str], generated: int, templates: list[Template], records: Array) -> list[str]:
        if ids:
            place_bodies[self.dimensions](records)
            self.generated = generated
            self.store(self._take_slots(len(ids)), ids, templates, records)
        return ids

    def admit(self, bodies: Sequence[Body], replacing: Container[int] = ()) -> list[Template]:
        """Checks bodies against this scene, takes on their layer names, and gives their templates.

        It is the last step of an edit that can fail.
        """
        for body in bodies:
            check_body(body, self.dimensions)
        self.layers = self.layers_with(bodies, replacing)
        return [self._share(template_of(body)) for body in bodies]

    def layers_with(self, bodies: Sequence[Body], replacing: Container[int] = ()) -> LayerBits:
        """The layer names that the scene would have with these bodies, and without those of some slots."""
        uses: dict[Layers, None] = {}
        for body in bodies:
            uses[body.layer] = uses[body.mask] = None
        if not (missing := self.layers.missing(uses)):
            return self.layers
        layers = self.layers
        if len(layers.positions) + len(missing) > NAMED_BITS:
            live = [self.templates[slot] for slot in self.slots.values() if slot not in replacing]
            layers = layers.keeping([*uses, *(each.layer for each in live), *(each.mask for each in live)])
        return layers.adding(missing)

    def _share(self, template: Template) -> Template:
        """An equal template that a recent body has, or else this one."""
        if template.large_bytes:
            return template
        if len(self._recent) > RECENT_TEMPLATES:
            self._recent.clear()
        shared = self._recent.setdefault(template, template)
        self.template_count += shared is template
        return shared

    def read(self, slots: Array) -> Array:
        """Copies bodies out, as `BodyRecord`s."""
        records = np.zeros(len(slots), layout(BodyRecord, self.dimensions))
        read_bodies[self.dimensions](self.table.records, slots, records)
        return records

    def store(self, slots: Sequence[int], ids: Sequence[str], templates: Sequence[Template], records: Array) -> None:
        """Puts `BodyRecord`s into open slots, which are those bodies' already or have been taken for them."""
        if controlled := [slot for slot, template in zip(slots, templates, strict=True) if template.controller]:
            reserve_controls(self.table, max(controlled) + 1)
        self._write(slots, ids, templates, records)
        reserve_fixtures(self.table, len(self.slots) - len(self._movers))

    def store_many(
        self,
        slots: list[int],
        ids: list[str],
        templates: list[Template],
        encoded: Array,
        kinds: Array,
        finish: Callable[[Array, slice], None],
    ) -> None:
        """Stores new bodies, each of one of the `encoded` templates. `finish` completes the records of each part."""
        if controlled := [kind for kind, template in enumerate(templates) if template.controller]:
            reserve_controls(self.table, int(np.array(slots)[np.isin(kinds, controlled)].max(initial=-1)) + 1)
        for first in range(0, len(slots), RECORDS_AT_ONCE):
            part = slice(first, first + RECORDS_AT_ONCE)
            records = encoded[kinds[part]].view(layout(BodyRecord, self.dimensions))
            finish(records, part)
            self._write(slots[part], ids[part], [templates[kind] for kind in kinds[part].tolist()], records)
        reserve_fixtures(self.table, len(self.slots) - len(self._movers))

    def _write(self, slots: Sequence[int], ids: Sequence[str], templates: Sequence[Template], records: Array) -> None:
        index = np.array(slots, np.int64)
        self._disturb(index, records)
        write_bodies[self.dimensions](self.table.records, index, records)
        if is_new := ids[0] not in self.slots:
            self._own_slots().update(zip(ids, slots, strict=True))
        resting = None  # a template whose new bodies need no more than their entries, such as a level's coins
        for slot, id, template in zip(slots, ids, templates, strict=True):
            self.ids[slot] = id
            if template is resting:
                self.templates[slot] = template
                continue
            self._set_template(slot, template)
            is_resting = is_new and template.movability == "immovable" and not (self._has_names or template.large_bytes)
            resting = template if is_resting else None

    def open_slots(self, ids: list[str], taken: Collection[int] = ()) -> None:
        """Adds a slot for each id. Those that are not `taken` are dead."""
        first = len(self.ids)
        self._open(ids)
        if len(taken) < len(ids):
            self._dead += sorted(set(range(first, len(self.ids))).difference(taken))

    def remove(self, slot: int) -> None:
        self._disturb(np.array([slot], np.int64), NO_RECORDS)
        remove_body[self.dimensions](self.table.records, slot)
        self._forget(slot)

    def set_level(self, grid: Grid, corners: Array) -> None:
        """Takes on an edited level, which differs only within some boxes, each a low and a high corner."""
        self.grid, world = grid, self.table.record
        world.level = type(world.level).from_buffer_copy(grid.table.record)
        unsettle_near[self.dimensions](self.table.records, np.frombuffer(self._movers, np.int64), corners)

    def forget_dead(self, slots: Iterable[int]) -> list[str]:
        """Forgets those of these bodies that ticks have removed, and gives their ids."""
        alive = self["colliders"]["alive"]
        ids = []
        for slot in slots:
            if self.templates[slot] and not alive[slot]:
                ids.append(self.ids[slot])
                self._forget(slot)
        return ids

    def _disturb(self, slots: Array, records: Array) -> None:
        """Tells the kernels that these slots are about to get these records, or to lose their bodies.

        Every edit comes through here.
        """
        unsettle[self.dimensions](self.table.records, np.frombuffer(self._movers, np.int64), slots, records)

    def _forget(self, slot: int) -> None:
        del self._own_slots()[self.ids[slot]]
        heapq.heappush(self._dead, slot)
        self._set_template(slot, None)

    def _own_slots(self) -> dict[str, int]:
        """`slots`, ready to be changed."""
        kept = weakref.ref(self.roll)
        self.roll = Roll(self.slots)
        self._order = None
        if kept():
            self.slots = self.roll.rows = self.slots.copy()
        return self.slots

    def _set_template(self, slot: int, new: Template | None) -> None:
        """Gives a slot its template, and keeps the list of movers and the shelves in step."""
        old = self.templates[slot]
        self.templates[slot] = new
        if old is not new:
            given_up = old.large_bytes if old else 0
            self.large_bytes += (new.large_bytes if new else 0) - given_up
            self.dropped_bytes += (given_up or TEMPLATE_BYTES) if old else 0
        if old and old.movability != "immovable":
            if not new or new.movability == "immovable":
                del self._movers[bisect_left(self._movers, slot)]
        elif new and new.movability != "immovable":
            if self._movers and slot < self._movers[-1]:
                insort(self._movers, slot)
            else:
                self._movers.append(slot)
        age = self.shelves.runs["traits"][slot]["age"][0] if old and old.extras.zone else None
        if old and (old.path or old.extras is not NO_EXTRAS):
            self.shelves.clear(slot)
        if new and (self._has_names or new.path or new.extras is not NO_EXTRAS):
            self._shelve(slot, new, self._zone_count if age is None else age)
        if old and new and new.extras.zone and age is None:  # it is older than the zones that were added after it
            self._date_zones()

    def _shelve(self, slot: int, template: Template, age: int) -> None:
        """Stores what a body has beyond its records."""
        table = self.table
        dynamics = self.table.items("dynamics")
        if template.path:
            stops = encode_path(template.path, dynamics[slot].placed[:], dynamics[slot].offset[:])
            self.shelves.put(table, "stops", slot, stops)
        if template.extras.zone or template.extras.surface_velocity:
            self.shelves.put(table, "traits", slot, encode_traits(template, self.dimensions, age))
            self._zone_count += 1
        if template.extras.ignore:
            self.shelves.put(table, "ignored", slot, np.array(list(map(encode_name, template.extras.ignore)), np.int64))
            self._has_names = True
        for id in (self.ids[slot], *template.extras.ignore) if self._has_names else ():
            if id in self.slots:
                dynamics[self.slots[id]].name = encode_name(id)

    def _date_zones(self) -> None:
        for slot in self.slots.values():
            if self.templates[slot].extras.zone:
                self._shelve(slot, self.templates[slot], self._zone_count)

    def name(self, wanted: Sequence[str | None], leaving: Container[str] = ()) -> tuple[list[str], int]:
        """Ids for new bodies once some others have left, and how many will have been generated."""
        return new_ids(wanted, self.slots, leaving, self.generated)

    def _take_slots(self, count: int) -> list[int]:
        """Slots for new bodies: the lowest dead ones, except those that still owe an `exit`, and then new ones."""
        slots = take_dead_slots(self._dead, self.links, count) if self._dead else []
        if more := count - len(slots):
            slots += range(len(self.ids), len(self.ids) + more)
            self._open([""] * more)
        return slots

    def _open(self, ids: list[str]) -> None:
        self.ids += ids
        self.templates += [None] * len(ids)
        self._reserve(len(self.ids))
        self.table.record.slot_count = len(self.ids)

    def _reserve(self, count: int) -> None:
        if count > self.capacity:
            reserve_bodies(self.table, max(count, self.capacity * 3 // 2))
