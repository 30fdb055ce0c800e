"""What a search holds beside the worlds in which it tries inputs."""

from sweptbox.kernels.data.state import Control, Motion, Surroundings
from sweptbox.runtime.layouts import Float32, Int8, Int32, Record, Span, Vector

# An action is the number of its heading times `BUTTON_COUNT`, plus one of these. A hop is a jump that is cut at once,
# and a nudge one tick of a part of the heading, which lines the hero up with a gate.
PLAIN, JUMP, BOOST, CUT, HOP, DROP, NUDGE = range(7)
BUTTON_COUNT = 7
# When a heading is tried: always, only for the longest jumps, where the body can steer upward, and when it is flung.
FLAT, AIMED, CLIMBING, RELEASED = range(4)
# What a body is to the search, as bits. A lasting one changes how things move once it is spent.
TARGET = 1
WANTED = 2
AVOIDED = 4
CONSUMABLE = 8
AFFECTS_MOTION = 16
# What tells states apart besides the hero: nothing, each other body by itself, or also the loose bodies together.
UNPAIRED, PAIR_EACH, PAIR_NEARBY = range(3)
NONE = -1
# The first bits of a state's `owned_cells`. The others are shared out among the other bodies.
AGENT_CELL = 1
FOOTHOLD_CELL = 2
LAYOUT_CELL = 4
FIRST_PAIR_BIT = 3


class Heading(Record):
    move: Vector
    kind: int


class Passage(Record):
    """A passage that is hardly wider than the hero, so that its strides would nearly always pass it by."""

    middle: float
    low: float  # along y for a gate across x, and otherwise along x
    high: float


class BodyCells(Record):
    """Where a body other than the hero is."""

    centre: Vector
    coarse: int  # its cells
    coarsest: int


class SavedBody(Record):
    """What ticks change of one body."""

    centre: Vector
    motion: Motion
    control: Control
    cells: BodyCells  # of a loose body
    alive: bool
    active: bool


class CellKeys(Record):
    """Hashes of the cells that a state is in."""

    own: int
    foothold: int  # a much finer cell, for a walker
    coarse: int  # a coarser one, to pair with those of other bodies
    coarsest: int  # a coarser one still, for a hero in the air and a body that is some way off
    layout: int  # that one, with those of all loose bodies nearby


class SearchNode(Record):
    """A line of play, at its latest tick."""

    keys: CellKeys
    surroundings: Surroundings  # the hero's
    move_scale: float  # of its heading
    owned_cells: int  # a bit for each cell that it is in and was the first to enter
    new_cells: int  # those that it has just entered
    previous_segment: Int32  # the leg before its present one
    action: Int32
    start_tick: Int32  # the tick of that action, counted from the start
    idle_ticks: Int32  # ticks since it was last somewhere new
    removals: Int32
    first_link: Int32
    link_count: Int32
    follows_jump: bool  # it is followed until it lands, wherever others have been
    can_jump: bool
    in_zone: bool
    airborne: bool  # it falls, with nothing to stand on or hold


class Frontier(Record):
    """All lines at one tick."""

    nodes: Span[SearchNode]
    bodies: Span[SavedBody]  # for each line, its cast
    remembered: Span[Int32]  # and the solids of its surroundings
    links: Span[int]
    count: int
    link_count: int


class Attempt(Record):
    """One tick to try."""

    move_scale: float
    node: Int32
    action: Int32
    previous_segment: Int32
    changed: bool  # from the line's action
    follows_jump: bool


class Segment(Record):
    """A part of a route: one action, until the next leg begins."""

    centre: Vector  # where it ends
    move_scale: float
    previous: Int32
    action: Int32
    start_tick: Int32
    on_ground: bool


class Removal(Record):
    """A link in a chain of the fragile bodies that a line has spent."""

    key: int  # of the lasting ones of the whole chain
    slot: Int32
    previous: Int32


class VisitedCell(Record):
    """A cell that has been visited, with two scores that a later visit must beat."""

    key: int  # zero for an empty place
    first: Float32
    second: Float32


class DynamicObstacle(Record):
    """A body that moves in the same way whatever the hero does."""

    low: Vector  # a box round all the places that it goes to
    high: Vector
    now: BodyCells
    before: BodyCells
    slot: int
    is_threat: bool  # all that it can do is end a line


class Arrival(Record):
    slot: int
    segment: int


class SearchState(Record):
    # The task
    agent: int  # the slot of the body that is steered
    tracked: Span[Int32]  # it, and then the moving bodies that it can disturb
    dynamic_obstacles: Span[DynamicObstacle]
    roles: Span[Int8]  # for the level, and then by slot
    headings: Span[Heading]
    passages: Span[Passage]  # those across x, then y, then z, each in order
    first_y_passage: int
    first_z_passage: int
    low: Vector  # a box round everything
    high: Vector
    margin: Vector  # beyond that box, from which the hero could still come back
    timing_range: Vector  # how far from a prop's places its timing matters
    top_speed: float  # that an input can give
    loads_all_obstacles: bool  # props matter even far from the hero
    climbs: bool  # some zone lets it steer upward
    drops: bool  # some solid is one-way
    max_idle_ticks: int  # the greatest age of a line
    # The present pass
    pairing: int
    precise: bool  # it looks for the longest jumps and the narrowest gaps
    scale: float  # cells for each unit
    velocity_scale: Vector  # cells for each unit of velocity
    with_threats: bool  # the props that are threats take part
    tick: int
    visited: Span[VisitedCell]
    state_count: int
    max_states: int
    segments: Span[Segment]
    segment_count: int
    removals: Span[Removal]
    removal_count: int
    arrivals: Span[Arrival]
    arrival_count: int
    full: bool
    # The present round of attempts
    next_node: int
    attempts: Span[Attempt]  # one for each row, and then some that wait for the next round
    attempt_count: int
    row_removals: Span[Int32]
