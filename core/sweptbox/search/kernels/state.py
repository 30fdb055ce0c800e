"""The data of a search. The package's docstring, in `sweptbox/search/__init__.py`, explains the terms."""

from sweptbox.kernels.data.state import Control, Motion, Push, Surroundings
from sweptbox.runtime.layouts import Float32, Int8, Int32, Record, Span, Vector

NONE = -1  # in place of an index

# Buttons. An action is the index of its heading times `BUTTON_COUNT`, plus one of these.
PLAIN = 0  # no button
JUMP = 1
BOOST = 2
CUT = 3  # cuts a jump short
HOP = 4  # a jump that is cut at once
DROP = 5
NUDGE = 6  # one tick of a shorter move, which lines the agent up with a passage
BUTTON_COUNT = 7

# Kinds of heading, by when they are tried
FLAT = 0  # always
AIMED = 1  # only for the longest jumps: in 3D, between an axis and a diagonal
CLIMBING = 2  # where the agent can steer along gravity's axis
RELEASED = 3  # no `move` at all: when it goes faster than it can steer

# Roles: what a body is to the search, as bits
TARGET = 1
WANTED = 2  # a target to which this pass has no route yet
AVOIDED = 4
CONSUMABLE = 8  # a body at rest that an event uses up, which each node remembers
AFFECTS_MOTION = 16  # a consumable solid or zone, so that things move differently once it is gone
GOAL = 32  # a target whose touch ends a run, in a search for soft locks
SWITCHES = 64  # an event of it may change the situation

# Pairing: what tells states apart besides the agent
UNPAIRED = 0  # nothing
PAIR_EACH = 1  # each other body by itself
PAIR_NEARBY = 2  # that, and all nearby pushables together

# The bits of a node's `owned_cells` and `new_cells`
AGENT_CELL = 1
FOOTHOLD_CELL = 2
LAYOUT_CELL = 4
VERTEX_CELL = 8
FIRST_PAIR_BIT = 4  # from this bit on, they are shared out among the other bodies

# What a pass does with the escape graph
NO_GRAPH = 0
BUILD = 1  # adds vertices and edges
PROBE = 2  # adds only edges, and ends when its root is known to be safe


class Heading(Record):
    """A direction in which the agent can steer."""

    move: Vector
    kind: int


class Passage(Record):
    """A gap in the level that is barely wider than the agent, so that whole strides would nearly always miss it."""

    middle: float  # on the axis across the gap
    low: float  # where it begins and ends: along y for a gap across x, and otherwise along x
    high: float


class BodyCells(Record):
    """Where a body other than the agent is, and the keys of the cells that it is in."""

    centre: Vector
    coarse: int
    coarsest: int


class Placement(Record):
    """Where a body is and whether it is there. Only a world with behaviours needs more than its first three fields."""

    centre: Vector
    alive: bool
    active: bool
    moves: bool
    suspended: bool
    placed: Vector
    path_start: Vector  # the first stop of its path, if it has one
    lifetime: float


class SavedBody(Record):
    """What ticks change of one body, as a node stores it."""

    placement: Placement
    motion: Motion
    control: Control
    cells: BodyCells  # only for a pushable


class CellKeys(Record):
    """Hashes of the cells that the agent of a node is in."""

    own: int  # at the resolution of the pass
    foothold: int  # much finer, while it walks
    coarse: int  # to pair with the cells of other bodies
    coarsest: int  # likewise, for a body that is some way off
    layout: int  # `coarse`, together with the cells of all nearby pushables


class SearchNode(Record):
    """The state after one sequence of inputs. Its bodies, links and pushes are in the arrays of its `Frontier`."""

    keys: CellKeys
    surroundings: Surroundings  # the agent's
    move_scale: float  # what its heading is multiplied by: 1, except in a nudge
    owned_cells: int  # a bit for each cell that it is in and was the first to enter
    new_cells: int  # those of them that it entered in its last tick
    previous_segment: Int32  # the part of its route before the present action
    action: Int32
    start_tick: Int32  # of that action, counted from the start of the search
    idle_ticks: Int32  # since it last entered a new cell
    removals: Int32  # the head of its list of `Removal`s
    situation: Int32
    rank: Float32  # of that
    first_link: Int32
    link_count: Int32
    first_push: Int32
    push_count: Int32
    follows_jump: bool  # it is kept until it lands or can steer again, even if it owns no cell
    can_jump: bool
    in_zone: bool
    has_switched: bool  # its last tick changed the situation
    is_launched: bool  # an effect may have thrown or moved it in its last tick
    airborne: bool  # it has gravity, and nothing to stand on or hold


class Frontier(Record):
    """All nodes at one tick."""

    nodes: Span[SearchNode]
    bodies: Span[SavedBody]  # for each node, one for each of `SearchState.tracked`
    remembered: Span[Int32]  # for each node, the solids of its surroundings
    anchors: Span[Int32]  # for each node and each aspect of the escape graph, the last vertex that it was in
    links: Span[int]
    pushes: Span[Push]
    count: int
    link_count: int
    push_count: int


class Attempt(Record):
    """An action to try from a node, for one tick."""

    move_scale: float
    node: Int32
    action: Int32
    previous_segment: Int32
    changed: bool  # it is not the action that the node had
    follows_jump: bool


class Segment(Record):
    """A part of a route with one action. Segments form a tree, and a route is read backwards from its last."""

    centre: Vector  # the agent's, at the end
    move_scale: float
    previous: Int32
    action: Int32
    start_tick: Int32
    on_ground: bool


class Removal(Record):
    """An item in a linked list of the consumable bodies that a node has used up."""

    key: int  # a hash of those that affect motion, in the list from here on
    slot: Int32
    previous: Int32


class SwitchedBody(Record):
    """A body whose state is a part of the situation. See `situations.py`."""

    initial: Placement
    slot: int
    is_tracked: bool  # nodes store it as well, so the situation only says whether it is on and whether it moves
    counts_as_progress: bool


class Change(Record):
    """A state of a switched body other than its initial one. Many situations share it."""

    key: int
    placement: Placement
    switched: int  # an index of `SearchState.switched`


class Situation(Record):
    """A state of all switched bodies."""

    key: int
    first_change: Int32  # its range of `SearchState.listed_changes`, which is in the order of their bodies
    end_change: Int32
    progress: Int32  # how many of those count as such
    rank: Float32
    is_distinct: bool


class Void(Record):
    """A long, empty stretch of one axis, which counts as a single cell. The other parts of its vectors are zero."""

    start: Vector
    length: Vector


class Portal(Record):
    """A body that can put the agent somewhere else."""

    low: Vector  # its bounds
    high: Vector
    destination: Vector


class VisitedCell(Record):
    """An entry in the hash table of visited cells. A later visit counts as new if it beats either score."""

    key: int  # zero for an empty entry
    first_score: Float32
    second_score: Float32


class DynamicObstacle(Record):
    """A body that moves in the same way whatever the agent does."""

    low: Vector  # the bounds of all the places that it is known to go to
    high: Vector
    now: BodyCells
    before: BodyCells  # a tick earlier
    family_extent: Vector  # from the centre of its root, round all that is attached to that
    slot: int
    root: int  # its own slot, unless it has a parent
    acts_afar: bool  # it matters even far from the agent
    is_threat: bool  # all that it can do is end a route


class Arrival(Record):
    """A touch of a wanted target."""

    slot: int
    segment: int  # the last of the route


class Subject(Record):
    """A body that can change for good, so that it may decide whether the agent is locked in."""

    slot: int
    is_obstacle: bool  # so the background has its state
    by_place: bool  # where it is counts; otherwise only whether it is gone, or at the end of its path


class Vertex(Record):
    """A cell in which the agent has had a foothold, in one aspect of the escape graph."""

    key: int
    place: int  # a hash of the agent's rough position alone
    aspect: Int32
    segment: Int32  # the last of the route that first came here
    end_tick: Int32  # of that route
    first_edge: Int32  # the head of the list of those that lead here
    next_pending: Int32  # links the vertices whose safety has yet to be passed on
    last_probe: Int32  # the number of the last probe that came here
    is_safe: bool  # a run can be ended from here


class Edge(Record):
    """An item in a linked list of the vertices from which the agent has come to another."""

    source: Int32
    next: Int32


class GraphState(Record):
    """The footholds of the agent and the moves between them. See `escapes.py`."""

    mode: int
    aspect_count: int  # zero if the mode is `NO_GRAPH`
    subjects: Span[Subject]
    is_joint: bool  # it has one aspect, of all subjects together
    scale: float  # as in `SearchState`, but it stays the same while probes of any resolution run
    velocity_scale: Vector
    place_scale: float
    ledges: Span[float]  # sorted: the heights of the agent's centre when it is on top of a one-way solid
    vertices: Span[Vertex]
    vertex_count: int
    buckets: Span[Int32]  # a hash table of the vertices
    edges: Span[Edge]
    edge_count: int
    probe: int  # the number of the present one
    root: int  # the vertex from which that started


class SearchState(Record):
    """Everything that the kernels know of a search, besides its two frontiers."""

    # Fixed for the whole search
    agent: int  # its slot
    tracked: Span[Int32]  # the slots that each node stores: the agent, the pushables and the followers
    pushable_count: int
    switched: Span[SwitchedBody]
    has_behaviours: bool  # some body has effects, a parent or a lifetime
    portals: Span[Portal]
    dynamic_obstacles: Span[DynamicObstacle]
    roles: Span[Int8]  # for the level, and then by slot
    headings: Span[Heading]
    passages: Span[Passage]  # those across x, then y, then z, each sorted by `middle`
    first_y_passage: int
    first_z_passage: int
    low: Vector  # the bounds of everything that the agent can touch
    high: Vector
    voids: Span[Void]
    margin: Vector  # how far beyond the bounds the agent could still come back from
    timing_range: Vector  # how far from the places of a moving body its timing matters
    top_speed: float  # the most that an input can give
    climbs: bool  # some zone lets the agent steer upward
    drops: bool  # some solid is one-way
    max_idle_ticks: int
    graph: GraphState
    # The present pass
    pairing: int
    precise: bool  # it looks for the longest jumps and the narrowest passages
    scale: float  # cells for each unit of length
    velocity_scale: Vector  # cells for each unit of velocity
    with_threats: bool  # the obstacles that are threats take part
    is_exact: bool  # every situation is distinct
    tick: int
    visited: Span[VisitedCell]
    state_count: int
    max_states: int
    segments: Span[Segment]
    segment_count: int
    removals: Span[Removal]
    removal_count: int
    situations: Span[Situation]
    situation_count: int
    has_shared_cells: bool  # some situation was not distinct
    situation_buckets: Span[Int32]  # a hash table of them
    changes: Span[Change]
    change_count: int
    change_buckets: Span[Int32]
    listed_changes: Span[Int32]  # indices of those, situation by situation
    listed_count: int
    ranks_given: Span[Int32]  # for each count of changes, how many situations have it
    arrivals: Span[Arrival]
    arrival_count: int
    out_of_states: bool
    # The present round, in which each row runs one attempt
    next_node: int  # the first of the frontier that has not been expanded
    attempts: Span[Attempt]  # one for each row, and then some that wait for the next round
    attempt_count: int
    in_transit: SavedBody  # room for a body on its way from the background to a row
    row_removals: Span[Int32]  # for each row, the list of removals that its world reflects
    row_situations: Span[Int32]  # likewise, or NONE after a tick that may have changed it
