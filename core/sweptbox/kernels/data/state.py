"""The memory layout of a world: its settings, its bodies, its level, and the caches derived from those.

A body is a slot: the same index into several arrays. What every tick reads of it is in columns, the rest in records.
A mover is a body that is not immovable. An immovable is a platform if it moves, and otherwise static.
An attached body, which is one with a parent, is listed among the platforms.
A body's solids are the level and the immovables, other than triggers, that it notices.
"""

from sweptbox.kernels.data.behaviours import Behaviour, EffectRecord, NamedBodies
from sweptbox.runtime.blocks import BLOCK, has_blocks
from sweptbox.runtime.jit import inlined
from sweptbox.runtime.layouts import Axes, Columns, Float32, Int8, Int32, Record, Row, Span, Vector

LEVEL = -1  # the slot that stands for the level
NOBODY = -2  # and the one that stands for no body
AWAKE = 0  # in place of an island
LEVEL_BIT = 1  # the level's layer
ALL_LAYERS = -1
LIGHTWEIGHT, MOVABLE, IMMOVABLE = range(3)  # `Collider.weight`
SLIDE, STOP, BOUNCE = range(3)  # `Dynamics.response`
BACK, LOOP, ONCE = range(3)  # `Dynamics.path_mode`
LONG_AGO = 1e18  # seconds
FARTHEST = 1e9  # the limit on each part of a position or a velocity
EVERYWHERE = 16 * FARTHEST  # the half size of a box that holds everything
EDGE_COLUMNS = 5  # of `EdgeColumns.ends`
EDGE_DEPTH = 8 * FARTHEST  # how far an edge reaches along z
FEW_MOVERS = 24  # a world with no more counts as small
REMEMBERED = 12  # the most solids that a body's `Surroundings` hold
MOVED_TOO = -1.0  # the `former_sole` of a body that was given a new position with its new size
# What a zone can override, in the order of the bits of `Traits.given`
ZONE_FIELDS = (
    "gravity_scale",
    "damping",
    "acceleration",
    "controller.speed",
    "controller.acceleration",
    "controller.deceleration",
    "controller.jump",
    "controller.wall_jump",
    "controller.coyote_time",
    "controller.jump_buffer",
    "controller.corner_correction",
    "controller.step_up",
)
# The fields of a body that are always set before they are read, and so are no part of its state
TRANSIENT = {"origin", "due", "blocked", "irregular", "on_solid", "thrust", "dropping", "leaping", "holding"}


class Collider(Row):
    """The shape and the filter of a body: a box or a sphere. A level's edge is loaded as a box with no thickness."""

    centre: Vector
    extent: Vector  # half the size of the bounding box
    layer: int  # a bit for each layer that it is on
    mask: int  # and for each that it notices
    radius: float  # zero for a box
    half: Vector  # half its size along its own axes; zero for a sphere
    slot: Int32
    weight: Int8  # its movability
    alive: bool  # false for an empty slot
    active: bool  # alive, and not frozen
    rotated: bool
    one_way: bool
    trigger: bool
    reports: bool  # its `events` are on
    once: bool  # its first `enter` or `hit` removes it
    moves: bool  # false for a static body
    flipped: bool  # its gravity is the reverse of the world's
    ignores: bool  # it has an `ignore` list, or a family that it does not notice
    due: bool  # marks a platform that has yet to push the body in hand, or an edit that has yet to be dealt with
    origin: Vector  # if it moves: its centre when the tick began
    axes: Axes  # read only if it is rotated; but an edge's first is always its normal


class Motion(Row):
    """A body's velocity, and what its contacts were after the last tick."""

    velocity: Vector
    travelled: float  # the distance along its path, which counts on during the way back
    former_sole: float  # after a resize: how far below its centre its feet were, or MOVED_TOO; otherwise zero
    carrier: Int32  # the moving immovable that it stands on, or the body between them
    blocked: Int8  # a bit for each axis direction in which a solid's face pushes on it
    irregular: bool  # it also touches a solid that moves, or at a slant
    on_solid: bool  # solids alone hold it up
    on_ground: bool
    on_wall: bool
    on_ceiling: bool
    supported: bool  # other movers hold it up, wholly or in part
    outgrown: bool  # an edit has left it inside its solids, with no way out
    unsettled: bool  # edited, so it may be inside its solids


class Dynamics(Record):
    """A body's other properties: how it accelerates and responds, and where its lists are."""

    # What a tick reads of most bodies comes first, so that it shares a cache line.
    response: Int8
    controlled: bool
    damped: bool
    is_zone: bool
    is_belt: bool
    ignored_count: Int8
    path_mode: Int8
    has_behaviour: bool  # effects, a parent or a lifetime
    gravity_scale: float
    acceleration: Vector
    offset: Vector  # from its position to its centre
    decay: Vector  # the logarithm of damping
    placed: Vector  # the position that it was last given
    defined_gravity_scale: float  # as it was last written, which an immovable keeps but does not feel
    restitution: float
    path_speed: float
    name: int  # a hash of its id, if any body may ignore it
    path_start: Int32  # in the world's `stops`
    path_length: Int32
    ignored_start: Int32  # in the world's `ignored`
    traits_start: Int32  # in the world's `traits`


class Control(Record):
    """A controller's settings, its inputs and its timers."""

    move: Vector  # the held input
    thrust: Vector  # this tick's acceleration from steering
    wall_normal: Vector  # zero if it touches no wall
    drift: Vector  # the part of its velocity that the body's `acceleration` has given it, and steering leaves alone
    free_velocity: Vector  # while it drifts: what its velocity would be if nothing had stopped it in the last tick
    speed: float
    acceleration: float  # negative for instant
    deceleration: float
    jump_speed: float
    jump_height: float  # negative unless `jump_speed` follows from it
    wall_jump_away: float  # negative if it has none
    wall_jump_up: float
    coyote_time: float
    jump_buffer: float
    corner_correction: float
    step_up: float
    since_ground: float  # seconds
    since_jump: float  # seconds since it was pressed, until it is used
    boosts: Int32  # how many are left
    ground: Int32  # one more than the slot of the body that it stands on, or zero
    steering: bool  # false after a `move` of null, which leaves its velocity alone
    jump: bool
    boost: bool
    cut_jump: bool
    drop: bool
    dropping: bool  # it drops through one-way ground in this tick
    leaping: bool  # it jumps in this tick
    kicked: bool  # it has jumped off a wall, and is still rising
    grabbing: bool  # it holds on to a zone, such as a ladder
    holding: bool  # it held on when this tick began
    let_go: bool  # it has jumped off such a zone, and is still rising
    patrols: bool
    turns_at_walls: bool
    turns_at_ledges: bool


class Traits(Record):
    """The properties that only a belt or a zone has."""

    surface_velocity: Vector
    acceleration: Vector
    decay: Vector
    gravity_scale: float
    control: Control
    given: int  # a bit for each of `ZONE_FIELDS` that the zone replaces
    age: int  # greater for a newer zone
    grab: bool


class Push(Record):
    """How far two movers had to be pushed apart in the last tick. The next tick's solver starts from that."""

    body: Int32  # their slots
    other: Int32
    distance: float


class Surroundings(Record):
    """A box round a body, for which the world remembers the static solids. See `collision/nearby.py`."""

    centre: Vector
    extent: Vector  # not above zero if it remembers nothing
    count: Int32  # of the solids in the box
    scale: Float32  # sizes the next such box; it shrinks where solids are dense


class Enclosure(Record):
    """A box in which a player's centre meets nothing but some flat faces of the level. See `collision/enclosure.py`."""

    is_known: bool
    has_one_way_face: bool
    margin: float  # a body that is farther than this from a face is surely clear of it
    low: Vector
    high: Vector
    low_faces: Vector  # where the face on each side is; infinite if there is none
    high_faces: Vector


class Clearance(Row):
    """A box in which a body's centre can move without meeting anything static, or changing its contacts."""

    low: Vector  # infinite if there is none
    high: Vector
    sink: float  # the least fall in a step that its ground surely takes; infinite in the air
    # A box in which its centre is clear of all platforms but its carrier. See `motion/riding.py`.
    free_centre: Vector
    free_extent: Vector  # shrinks as they move; negative if there is no such box
    carried_by: Int32  # its carrier when that box was found
    island: Int32  # AWAKE, or one more than the slot that stands for its sleeping island; see `contacts/sleep.py`
    # What coasting reads, copied from records into columns
    pull: float  # the strength of its gravity
    down: Vector  # and the direction
    acceleration: Vector
    kept: Vector  # the share of its velocity that damping leaves in a step
    # One more than the slot of the zone that gave the body each value when it last looked, or zero for its own value
    gravity_zone: Int32
    acceleration_zone: Int32
    damping_zone: Int32
    zones_known: bool  # those hold for the whole box


class PathPoint(Record):
    """A point of a platform's path."""

    centre: Vector
    distance: float  # from the path's start


class LevelEdge(Record):
    """A straight part of the outline of a level's solids. Its normal points out of them."""

    start: Vector
    end: Vector
    normal: Vector
    half_length: float
    rank: Int32  # orders the edges of a level with those of its patch
    one_way: bool


class GridCell(Record):
    """A cell of the grid that indexes a level's edges."""

    first: Int32  # of its edges in the level's `listed`; the next cell's ends them
    inside: bool  # whether its top left corner is in a solid


class GridLines(Record):
    """The lines of a level's grid along one axis. They follow the geometry, so they are unevenly spaced."""

    lines: Span[float]
    guide: Span[Int32]  # a lookup table: for evenly spaced marks, the line before each
    origin: float  # the first line
    scale: float  # marks per unit
    last_mark: float


class EdgeColumns(Record):
    """A list of edges, laid out to be tested eight at a time."""

    members: Span[Int32]  # their numbers
    ends: Span[float]  # `EDGE_COLUMNS`: x and y of the start and of the end, and then 1 if it is one-way or else 0


class EdgePatch(Record):
    """The edges that edits have added to a shared level, and removed from it. They are numbered after its own."""

    edges: Span[LevelEdge]  # those that were added, and then copies of those that were removed
    listed: EdgeColumns
    added: int  # how many
    removed: Span[Int32]  # the sorted numbers of the shared level's edges that are gone


class LevelBox(Record):
    """A solid of a 3D level. A one-way one is only its top, and has no thickness."""

    low: Vector  # its corners before it is turned about its centre
    high: Vector
    turn: Vector  # x, y and z of a unit quaternion
    turn_w: float
    one_way: bool


class TreeNode(Record):
    """A node of a bounding volume hierarchy."""

    low: Vector  # the bounds of its boxes
    high: Vector
    axis: int  # along which its first child comes before its second


class Tree(Record):
    """A bounding volume hierarchy of some of a level's boxes. An edit adds a small tree, and shares the older ones."""

    boxes: Span[LevelBox]
    nodes: Span[TreeNode]
    removed: Span[Int32]  # the sorted places of the boxes that edits have taken away
    up: Vector  # the world's
    first: int  # the number of its first box


class Level(Record):
    """A level's solids with their indexes: edges in a grid, and in 3D also boxes in trees."""

    edges: Span[LevelEdge]
    cells: Span[GridCell]  # row by row, and one more
    listed: EdgeColumns  # cell by cell
    patch: EdgePatch
    columns: GridLines
    rows: GridLines
    reach: float  # its largest absolute coordinate
    trees: Span[Tree]  # in 3D only


class SizeGroup(Record):
    """The entries of an index that are of about one size, in a grid that wraps around."""

    low: Vector  # the corners of a box round their centres
    high: Vector
    extent: Vector  # the largest
    scale: Vector  # cells per unit
    layers: int  # of any entry
    masks: int
    shared_layers: int  # that every entry is on
    spheres: bool  # all entries are spheres
    columns: int  # the counts of cells along x, y and z, which are powers of two
    rows: int
    planes: int
    first_cell: int
    count: int
    end: int  # of its entries


class BodyIndex(Record):
    """A spatial index of bodies, each entered as a box with round corners. See `collision/broad_phase.py`.

    Its entries are in order of group, smallest bodies first, and then of cell.
    """

    slots: Span[Int32]
    layers: Span[int]
    masks: Span[int]
    shapes: Span[float]  # columns: the radius, then for each axis the centre and the straight half
    starts: Span[Int32]  # each cell's first entry
    groups: Span[SizeGroup]
    count: int
    sorted_count: int  # the entries after these were added later
    group_count: int
    cell_count: int  # of the sorted entries
    kept_layers: int  # if queries built it to be used again: it has every moving body on these


class WorldSettings(Record):
    """What stays the same for a world's whole life."""

    up: Vector
    gravity: float  # its strength, against `up`
    max_fall_speed: float
    dt: float
    vertical: int  # the axis of `up`
    substeps: int  # zero for the swept solver
    iterations: int
    sweeps_all: bool  # no body coasts or sleeps, which changes only the speed


class WorldCache(Record):
    """What is derived from a world's state to make it fast. It is never saved, and no result depends on it.

    Call `refresh_indexes` in `kernels/stages/indexes.py` before reading it.
    """

    # What every tick reads comes first, so that it takes few cache lines.
    stale: bool  # all of the cache is out of date
    was_edited: bool  # or may have been, since the last tick that looked for overlaps
    # Which stages a tick needs
    has_unsettled: bool  # an edited mover may be inside its solids
    keeps_tracks: bool  # a tick can give events or fill the solver's lists, so it records paths and can be undone
    always_keeps_tracks: bool  # even with no links and no unsettled mover
    has_pairs: bool  # some movers notice each other
    has_uneven_pairs: bool  # and they may differ in movability, or in whether they notice
    all_asleep: bool  # every mover was, in the last tick
    at_rest: bool  # and nothing else happened in it, so the next will change nothing either
    may_sleep: bool  # false wakes every body for one tick
    has_triggers: bool
    has_zones: bool  # or had
    has_behaviours: bool  # or has had
    has_platforms: bool  # other than attached bodies
    has_attached: bool  # an active body has a parent
    can_coast_whole: bool  # it is small, and has only movers that may coast; see `chunks.py`
    edit_count: int  # of `edited_slots`
    clearances: Columns[Clearance]  # by slot
    # The active bodies that move
    moving_slots: Span[Int32]  # the movers, and then the platforms
    mover_count: int
    moving_count: int  # of movers and platforms together
    controlled_count: int
    mover_trigger_count: int
    platform_trigger_count: int
    moving_zone_count: int
    mover_layers: int  # of any mover that is not a trigger
    mover_masks: int
    typical_size: float  # of a mover
    # For each slot
    enclosures: Span[Enclosure]  # only as far as the world's `controls`
    surroundings: Span[Surroundings]
    remembered: Span[Int32]  # REMEMBERED numbers for each: the solids in its surroundings
    # The static bodies
    static_solid_count: int  # these three may still count some that are gone
    has_static_triggers: bool
    has_static_reporters: bool
    static_index: BodyIndex
    static_entries: Span[Int32]  # for each slot, its entry in that index if it has one
    static_reach: float  # their largest absolute coordinate, or more
    shares_static_index: bool  # with its start state, so the index includes bodies that ticks have removed
    edited_slots: Span[Int32]  # what concerns these is out of date
    # The bodies that have a parent, or a lifetime that is running, in no order. Some may be gone.
    upkeep_slots: Span[Int32]
    upkeep_count: int


class WorldRun(Record):
    """The run of ticks that is in progress."""

    ticks_left: int
    until: int  # layers: an event of a body on one of them ends the run
    stopped: bool  # that has happened
    has_begun: bool  # a chunk's stages have applied this tick's inputs, and moved the bodies that they could
    last_removed: Int32  # one more than the slot of the last body that its lifetime or its parent has removed, or zero
    unmoved: int  # a bit for each of the other movers, in the order of the moving slots
    fastest_platform: float  # an upper bound on the platforms' speeds in this tick


class World(Record):
    """One world. The fields before `settings` are its state: what edits and ticks change.

    What every tick reads is together, from `colliders` on.
    """

    level: Level
    # Lists that a body's `Dynamics` point into
    stops: Span[PathPoint]
    ignored: Span[int]  # hashes of ids
    traits: Span[Traits]
    # What bodies do by themselves
    behaviours: Span[Behaviour]  # by slot, as far as the last body that has one
    effects: Span[EffectRecord]
    names: Span[NamedBodies]
    # What lasts from one tick to the next besides the bodies
    links: Span[int]  # sorted keys of the pairs that overlap, touch or crush
    pushes: Span[Push]  # in the order in which the solver listed them
    has_written_properties: bool  # a batch keeps some beside it, until it restarts; see `simulation/properties.py`
    # The bodies, by slot
    colliders: Columns[Collider]
    motions: Columns[Motion]
    dynamics: Span[Dynamics]
    controls: Span[Control]  # as far as the last body with a controller
    slot_count: int
    link_count: int
    push_count: int
    tick: int
    settings: WorldSettings
    run: WorldRun
    cache: WorldCache


@inlined
def feels_gravity(world: World, dynamics: Dynamics) -> bool:
    """Returns whether any gravity pulls a body."""
    return world.settings.gravity * dynamics.gravity_scale != 0


@inlined
def next_rows(world: World, item: int, end: int) -> tuple[int, int]:
    """Returns the first slot and the number of the rows in which to work on a moving body: its block, or its row alone.

    `item` and `end` count through the movers, or through the platforms. A body that is alone in its block gets one row,
    since wide loads of what has just been written to one row would stall.
    """
    slots = world.cache.moving_slots
    first = slots[item] & -BLOCK
    if item + 1 < end and slots[item + 1] < first + BLOCK and has_blocks(world.colliders):
        return first, BLOCK
    return int(slots[item]), 1


@inlined
def note_edit(world: World, slot: int) -> None:
    """Logs that a slot's body has changed, come or gone. When the log is full, the next tick derives all anew."""
    if world.cache.edit_count < len(world.cache.edited_slots):
        world.cache.edited_slots[world.cache.edit_count] = slot
        world.cache.edit_count += 1
    else:
        world.cache.stale = True
