"""Working memory for one thread. Nothing in it outlives a tick, except the events that wait to be read."""

from sweptbox.kernels.data.state import Collider, Control, Index, Motion
from sweptbox.runtime.layouts import Int8, Int32, Record, Span, Vector

SIZE_CLASSES = 128
MOST_PLANES = 128
BUNDLE = 64  # rays that are traced together
SPARE_EDGES = 256  # what `met` can hold besides what one search lists


class Work(Record):
    """What a tick knows of one body."""

    start: Vector  # its centre before its own move
    origin: Vector  # and before it was carried
    indexed: Vector  # and when separation began
    saved: Vector  # and before the tick
    spent: float  # the time of a `once` body's one event
    asked: int  # the last question that was put to it
    first_waypoint: Int32
    waypoint_count: Int32
    firm_waypoints: Int32  # those up to its last impact
    entry: Int32  # in `movers`
    partner: Int32  # of a `once` body's one event
    blocked: Int8  # a bit for each direction in which solids push on it
    held: Int8  # likewise for chains of bodies
    visits: Int8
    queued: bool
    pushed: bool
    awaits_carry: bool
    due: bool  # of a platform: it has yet to push the body in hand


class Move(Record):
    """The body that is being moved."""

    before: Vector  # velocity at the start of what is left of the move
    after: Vector  # and at its end
    acceleration: Vector  # other than gravity
    pending: Vector  # displacement along the axes still to come
    start: Vector
    duration: float  # seconds left
    time: float  # share of the tick gone
    end_time: float
    rise: float  # gained by following the ground
    fall: float  # put off until the end
    first_event: int
    response: int
    own: bool  # false for a push
    falls: bool
    defers_fall: bool
    walks: bool
    grounded: bool
    blocked: bool
    bounced: bool


class Bounds(Record):
    """A body on its way into an index."""

    centre: Vector
    extent: Vector
    radius: float
    layer: int
    mask: int
    slot: Int32
    place: Int32  # its group, then its cell, and last its entry


class Waypoint(Record):
    centre: Vector
    time: float


class Plane(Record):
    """A way out of a solid: any displacement whose part along `normal` is `distance`."""

    normal: Vector
    distance: float
    rank: float  # no way out through this plane is shorter


class Ray(Record):
    start: Vector
    step: Vector
    fraction: float  # of its first hit so far
    edge: Int32
    # Its way through the level's grid
    row: Int32
    last_row: Int32
    column: Int32  # where it leaves its row
    left: Int32
    right: Int32
    listed: Int32  # the end of its edges in `met`
    leaves: float  # the fraction at which it leaves its row
    pace: float  # the fraction for each unit along y
    rounding: float


class Event(Record):
    normal: Vector
    time: float  # orders the events of a tick
    began: float  # the time of the `enter` that an `exit` or a link belongs to
    key: int  # kind, body and other
    tick: int
    world: Int32
    order: Int32


class EventLog(Record):
    """What a tick records. The counts go on past the end of their buffers; the tick is then undone and run again."""

    waypoints: Span[Waypoint]
    waypoint_count: int
    links: Span[Event]
    link_count: int
    events: Span[Event]
    event_count: int
    wanted_events: int


class Scratch(Record):
    move: Move
    solids: Span[Collider]  # near the body that is being moved
    solid_count: int
    seen: Span[int]  # for each edge, the last search that met it
    search: int
    met: Span[Int32]  # edges
    rays: Span[Ray]
    flying: Span[Int32]  # the rays that have rows to go
    question: int
    found: Span[Int32]  # slots, from a search for solids
    neighbours: Span[Int32]  # and from a search for other bodies
    queue: Span[Int32]
    queue_start: int
    queue_length: int
    planes: Span[Plane]
    plane_count: int
    work: Span[Work]
    saved_motions: Span[Motion]
    saved_controls: Span[Control]
    staged: Span[Bounds]
    classes: Span[Int32]
    platforms: Index  # moving immovables, over their whole move
    movers: Index
    slack: float  # covers the rounding between any two of them
    may_wait: bool  # contacts at the joints between boxes, until the others are parted
    some_wait: bool
    driven: bool  # some body was pushed by a heavier one
    escaped: bool  # some body passed the limit on position or speed
    log: EventLog
