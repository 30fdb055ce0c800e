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
FATAL = 4
FRAGILE = 8
LASTING = 16
# What tells states apart besides the hero: nothing, each other body by itself, or also the loose bodies together.
ALONE, PAIRS, TOGETHER = range(3)
NONE = -1
# The first bits of a state's `claims`. The others are shared out among the other bodies.
OWN_CELL = 1
FOOTHOLD = 2
LAYOUT = 4
FIRST_PAIR = 3


class Heading(Record):
    move: Vector
    kind: int


class Gate(Record):
    """A passage that is hardly wider than the hero, so that its strides would nearly always pass it by."""

    middle: float
    low: float  # along y for a gate across x, and otherwise along x
    high: float


class Sighting(Record):
    """Where a body other than the hero is."""

    centre: Vector
    wide: int  # its cells
    vague: int


class Pose(Record):
    """What ticks change of one body."""

    centre: Vector
    motion: Motion
    control: Control
    sighting: Sighting  # of a loose body
    alive: bool
    active: bool


class Keys(Record):
    """Hashes of the cells that a state is in."""

    own: int
    foothold: int  # a much finer cell, for a walker
    wide: int  # a coarser one, to pair with those of other bodies
    vague: int  # a coarser one still, for a hero in the air and a body that is some way off
    layout: int  # that one, with those of all loose bodies nearby


class Line(Record):
    """A line of play, at its latest tick."""

    keys: Keys
    surroundings: Surroundings  # the hero's
    share: float  # of its heading
    claims: int  # a bit for each cell that it is in and was the first to enter
    fresh: int  # those that it has just entered
    trail: Int32  # the leg before its present one
    action: Int32
    began: Int32  # the tick of that action, counted from the start
    age: Int32  # ticks since it was last somewhere new
    losses: Int32
    first_link: Int32
    link_count: Int32
    flying: bool  # it is followed until it lands, wherever others have been
    can_jump: bool
    zoned: bool
    aloft: bool  # it falls, with nothing to stand on or hold


class Front(Record):
    """All lines at one tick."""

    lines: Span[Line]
    poses: Span[Pose]  # for each line, its cast
    remembered: Span[Int32]  # and the solids of its surroundings
    links: Span[int]
    count: int
    link_count: int


class Attempt(Record):
    """One tick to try."""

    share: float
    line: Int32
    action: Int32
    trail: Int32
    changed: bool  # from the line's action
    flying: bool


class Leg(Record):
    """A part of a route: one action, until the next leg begins."""

    centre: Vector  # where it ends
    share: float
    previous: Int32
    action: Int32
    began: Int32
    on_ground: bool


class Loss(Record):
    """A link in a chain of the fragile bodies that a line has spent."""

    key: int  # of the lasting ones of the whole chain
    slot: Int32
    previous: Int32


class Mark(Record):
    """A cell that has been visited, with two scores that a later visit must beat."""

    key: int  # zero for an empty place
    first: Float32
    second: Float32


class Prop(Record):
    """A body that moves in the same way whatever the hero does."""

    low: Vector  # a box round all the places that it goes to
    high: Vector
    now: Sighting
    before: Sighting
    slot: int
    threat: bool  # all that it can do is end a line


class Find(Record):
    slot: int
    leg: int


class Explorer(Record):
    # The task
    hero: int  # the slot of the body that is steered
    cast: Span[Int32]  # it, and then the moving bodies that it can disturb
    props: Span[Prop]
    roles: Span[Int8]  # for the level, and then by slot
    headings: Span[Heading]
    gates: Span[Gate]  # those across x, then y, then z, each in order
    first_y_gate: int
    first_z_gate: int
    low: Vector  # a box round everything
    high: Vector
    margin: Vector  # beyond that box, from which the hero could still come back
    notice: Vector  # how far from a prop's places its timing matters
    top_speed: float  # that an input can give
    stages_all: bool  # props matter even far from the hero
    climbs: bool  # some zone lets it steer upward
    drops: bool  # some solid is one-way
    patience: int  # the greatest age of a line
    # The present pass
    attention: int
    precise: bool  # it looks for the longest jumps and the narrowest gaps
    scale: float  # cells for each unit
    pace: Vector  # cells for each unit of velocity
    threatened: bool  # the props that are threats take part
    tick: int
    marks: Span[Mark]
    mark_count: int
    most_marks: int
    legs: Span[Leg]
    leg_count: int
    losses: Span[Loss]
    loss_count: int
    finds: Span[Find]
    find_count: int
    full: bool
    # The present round of attempts
    next_line: int
    attempts: Span[Attempt]  # one for each row, and then some that wait for the next round
    attempt_count: int
    row_losses: Span[Int32]
