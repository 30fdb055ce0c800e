"""The working memory of one thread. Nothing in it outlives a tick, except the events that wait to be read."""

from sweptbox.kernels.data.contacts import Contacts
from sweptbox.kernels.data.solver import MAX_NEIGHBOURS, Solver
from sweptbox.kernels.data.state import BodyIndex, Collider, Control, Dynamics, Motion
from sweptbox.runtime.jit import inlined
from sweptbox.runtime.layouts import Columns, Int32, Record, Row, Span, Vector

SIZE_CLASSES = 128  # the most groups in an index of bodies
MAX_PLANES = 128  # that depenetration considers
RAYS_PER_BUNDLE = 128  # rays that are traced together
SPARE_SOLIDS = MAX_NEIGHBOURS + 2  # for the movers that hold a body up, and for shapes to test with
SPARE_EDGES = 256  # what an `EdgeList` can hold besides what one search lists


class SavedPlace(Row):
    """Where a body was before a tick."""

    centre: Vector


class BodyTrack(Row):
    """One body's path through a tick. Kept only in a world that `keeps_tracks`."""

    start: Vector  # if it is `affected`: its centre after platforms have moved it
    slip: float  # and how far they have moved it over its ground
    spent: float  # the time of a `once` body's one event
    spent_key: int  # that event
    spent_item: int  # and its place in the sorted log
    waypoint_count: Int32
    firm_waypoints: Int32  # those up to its last impact
    first_waypoint: Int32
    end_event: Int32  # where the events of its own move end in the log
    pushed: bool  # by another mover
    affected: bool  # the platform stage has looked at it
    awaits_carry: bool  # or has yet to


class ZoneBackup(Record):
    """A body's own properties, kept while its zones override them, and its hold on a ladder."""

    dynamics: Dynamics
    control: Control
    slot: int
    ladder: int  # the slot of the one that it held when the tick began, or NOBODY
    headroom: float  # how far it can climb before the top


class MoveState(Record):
    """The state of the one move or push that is in progress."""

    up: Vector  # against its own gravity
    after: Vector  # velocity at the end of the move
    gain: Vector  # and its mean rate of change on the way there, for a bounce
    lost: Vector  # the velocity that `contacts` have taken
    acceleration: Vector  # other than gravity
    pending: Vector  # displacement along the axes still to come
    start: Vector
    carry: Vector  # how far platforms took it before the move
    contacts: Contacts  # during a move, the walls and ceilings that it is against; after one, all that it touches
    limits: Contacts  # the same as seen from above, for its horizontal motion
    surfaces: Contacts  # all that it has met since its last bounce, if hits can be reported
    duration: float  # seconds
    time: float  # share of the tick gone
    end_time: float  # the share that will have gone after this leg of the move
    rise: float  # the height gained by following the ground
    substeps_left: int  # after this one
    firm_waypoints: int  # the end in the log of its waypoints up to its last impact
    response: int
    own: bool  # false for a push
    falls: bool  # it feels gravity
    walks: bool  # and has a controller
    grounded: bool  # it began on the ground, or has landed
    blocked: bool  # it has hit something
    bounced: bool
    stepped: bool  # it has met a step that it can take
    slanted: bool  # it has slid along a wall or a ceiling that lies along no axis


class EdgeList(Record):
    """The numbers of the edges and boxes that a search of the level has found."""

    items: Span[Int32]
    seen: Span[int]  # for each edge, the last search that met it
    search: int  # the number of the last search


class NearbySolids(Record):
    """The solids near the body that is being moved, and the working memory to find them."""

    solids: Span[Collider]
    count: int
    edges: EdgeList
    found: Span[Int32]  # slots, from a search of an index
    platforms: BodyIndex  # moving immovables, over their whole move


class StagedBody(Record):
    """A body that is listed to go into an index."""

    centre: Vector
    extent: Vector
    radius: float
    layer: int
    mask: int
    slot: Int32
    place: Int32  # its group, then its cell, and last its entry


class Waypoint(Record):
    """A corner of a body's path within a tick. Its time is a share of the tick."""

    centre: Vector  # as if platforms carried it evenly through the tick
    time: float
    # What it takes to undo an impact here
    normal: Vector  # zero if there is none
    position: Vector
    velocity: Vector
    rest: Vector  # of its substep, or of the whole move
    substeps_left: int
    first_event: int


class ExitPlane(Record):
    """A way out of a solid: any displacement whose part along `normal` is `distance`."""

    normal: Vector
    distance: float
    rank: float  # no way out through this plane is shorter


class TracedRay(Record):
    """A ray, its first hit so far, and its progress through the level's grid."""

    start: Vector
    step: Vector
    fraction: float  # of its first hit so far
    edge: Int32  # or the face of a box
    # Its way through the level's grid
    row: Int32  # the next to cross
    goes_down: Int32  # 1 if that is toward greater y, and otherwise 0
    left: Int32  # it comes into that row in one of these two columns
    right: Int32
    leaves: float  # the fraction at which it has left the last row, or 1 if it ends there
    pace: float  # the fraction for each unit along y
    # Its tests against a list of edges
    first: Int32  # the range of the list that is yet to be tested
    end: Int32
    crossed: Int32  # a bit for each of the `LANES` edges before `first`
    is_doubtful: bool  # whether rounding could decide one of those tests
    starts_inside: bool  # by the crossings that have been counted so far


class EventRecord(Record):
    """An event as the kernels record it, or a link. See `events.py`."""

    normal: Vector
    point: Vector
    time: float  # orders the events of a tick
    began: float  # the time of the `enter` that an `exit` or a link belongs to
    key: int  # kind, body and other
    tick: int
    world: Int32
    order: Int32
    has_point: bool


class EventLog(Record):
    """The events, links and waypoints that a tick records.

    The counts go on past the end of their buffers. The tick is then undone, and run again with more room.
    """

    waypoints: Span[Waypoint]
    waypoint_count: int
    links: Span[EventRecord]
    link_count: int
    events: Span[EventRecord]
    event_count: int
    wanted_events: int  # the `event_count` of a tick that was undone


class Staging(Record):
    """The bodies that the next index is built from."""

    bounds: Span[StagedBody]
    classes: Span[Int32]  # the group of each size class


class ExitSearch(Record):
    """The state of the search for the shortest way out of the solids round a buried body."""

    planes: Span[ExitPlane]
    count: int
    blocker: int  # the solid that ruled out the last way, which is likely to rule out the next
    budget: int  # how many more tests the search may make
    tick_budget: int  # and the searches for all bodies in this tick
    curved: bool  # the body or one of the solids is round
    confined: bool  # a way must be within `room` along each axis, and take the body's centre through nothing
    room: Vector


class RayBundle(Record):
    """Rays that are traced through the level together."""

    rays: Span[TracedRay]
    # Lists of their numbers
    flying: Span[Int32]  # those that have rows to go
    unfinished: Span[Int32]  # those that the present stage has more to do for
    crossing: Span[Int32]  # once for each edge that they have just crossed
    margin: float  # the `area_tolerance` of them all


class MoverPath(Record):
    """A mover's way through a tick, for `contacts/apart.py`."""

    low: Vector  # the corners of a box round it
    high: Vector
    slack: Vector  # how far it may be from its straight line
    slot: Int32
    is_asleep: bool


class PendingWrites(Record):
    """What the writes at the end of one tick share, so that each list of the world is gone through only once."""

    solid: int  # the slot of any written body that was a solid or has become one, or NOBODY
    expected: int  # about how many writes there may be
    listed_layers: int  # `Scratch.stack` has the slots of the bodies on these, which effects have had as targets
    listed_count: int
    has_riders: bool  # the index of moving bodies holds the movers that stand on others


class NeededLengths(Record):
    """How long a tick needs the arrays that start empty, since many worlds have no use for them."""

    tracks: int
    controls: int
    platforms: int
    solids: int
    zoned: int
    movers: int  # that the solver may have to list


class Scratch(Record):
    """All working memory of one thread."""

    move: MoveState
    nearby: NearbySolids
    log: EventLog
    moving_index: BodyIndex  # of whichever moving bodies a stage or a query looks for
    staging: Staging
    exits: ExitSearch
    bundle: RayBundle
    affected: Span[Int32]  # slots of the movers that platforms may carry or push
    stack: Span[Int32]  # and of some that stand on each other
    zone_order: Span[int]  # the slots of one body's zones, each under its age
    probe: Collider  # a tiny box that stands for a ray or a point
    neighbours: Span[Int32]  # slots, from a search for other bodies
    swept: Span[Int32]  # the movers that could not coast, by their places in the moving slots
    mover_paths: Span[MoverPath]  # in a small world, in the order of the moving slots
    solver: Solver
    tracks: Columns[BodyTrack]
    # To undo the tick
    saved_places: Columns[SavedPlace]  # by slot
    saved_motions: Columns[Motion]
    saved_controls: Span[Control]  # in the order of the moving slots
    zoned: Span[ZoneBackup]
    zoned_count: int
    tested_by: Span[int]  # for each slot, the number of the last query that tested it
    query_number: int  # the number of the present query
    queried_version: int  # of the world that was last queried
    queries_of_version: int  # how many that version has had
    writes: PendingWrites
    needs: NeededLengths
    escaped: bool  # some body passed the limit on position or speed


@inlined
def carried_centre(scratch: Scratch, body: Collider) -> Vector:
    """Returns where a moving body is, or was, after the platform stage."""
    track = scratch.tracks[body.slot]
    return track.start if track.affected else body.origin


@inlined
def waypoint_count(tracks: Span[BodyTrack], body: Collider) -> int:
    """Returns how many corners a body's path has. If it was pushed, they end at its last impact."""
    if not body.moves:
        return 0
    own = tracks[body.slot]
    return own.firm_waypoints if own.pushed else own.waypoint_count
