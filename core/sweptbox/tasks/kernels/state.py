"""What environments hold beside their worlds."""

from sweptbox.kernels.data.scratch import Event
from sweptbox.kernels.data.state import World
from sweptbox.kernels.sensors.state import Byte
from sweptbox.runtime.layouts import Float32, Int8, Int32, Record, Span, Vector

# What a thing is to the player. An observation shows it times `SHADE`.
HAZARD = -4
GOAL = -2
COIN = -1
EMPTY = 0
LOOSE = 1
PARTIAL = 2
SOLID = 4
NO_KIND = 127
SHADE = 0.25
TILES, RAYS, PIXELS = range(3)
RESTART, LOOK = -1, -2  # in place of an action
NEXT_STEP, SAME_STEP, DISABLED = range(3)


class Coin(Record):
    """One cell of a body at rest that a tick can remove."""

    slot: Int32
    column: Int32
    row: Int32


class Course(Record):
    """A prepared level, which any number of environments share."""

    origin: Vector  # the top left of `cells`
    cell_size: Vector
    low: Vector  # a player beyond these corners is lost
    high: Vector
    columns: int
    rows: int
    player: int  # its slot
    full_speed: float  # what an observation shows as 1
    full_boosts: float
    cells: Span[Int8]  # the kinds of what never changes, row by row, with a patch of empty cells all round
    coins: Span[Coin]  # by column
    first_coins: Span[Int32]  # of each column, and one more
    kinds: Span[Int8]  # by slot
    inks: Span[Byte]
    targets: Span[Int32]  # slots of the goals or buttons
    balls: Span[Int32]
    start: World


class Action(Record):
    move: Vector
    jump: bool
    boost: bool
    drop: bool


class Terms(Record):
    """The raw parts of a reward, or their weights."""

    goal: float
    progress: float
    coin: float
    button: float
    death: float
    boost: float
    time: float


class Rules(Record):
    """The same for every environment of a batch."""

    courses: Span[Course]
    actions: Span[Action]
    rays: Span[Vector]  # in cells
    odds: Span[float]  # the running sums of the levels' weights; none if they are all alike
    weights: Terms
    level_count: int  # any courses after these were replaced, and are only played to the end
    observation: int
    observation_size: int
    ticks_per_step: int
    max_steps: int
    autoreset: int
    winning_kind: int  # what the player wins by touching
    gravities: Vector  # the least and the greatest factor, if it `varies`
    speeds: Vector
    start_range: float
    varies: bool
    owns_dynamics: bool  # zones and variation change them, so each environment has its own


class Features(Record):
    """Three numbers of an observation."""

    first: Float32
    second: Float32
    third: Float32


class Episode(Record):
    level: int
    steps: int
    stepping: bool  # its step is waiting for larger buffers
    over: bool
    # Derived from the world by the task's `survey`
    solved: bool
    pressed: Int32  # buttons
    remaining: float  # the distance still to cover
    to_target: Vector
    own: Features
    per_distance: float  # one over `remaining` at the start
    # These outlive the episode
    random: int
    chosen: int  # the level that every episode gets, or `ANY_LEVEL`
    event_count: int
    last_event: Event  # for an onlooker; its tick is zero unless it is of this episode


class Call(Record):
    """What every step of a batch is given. Its observations and its pixels are the same memory."""

    rules: Rules
    worlds: Span[World]
    episodes: Span[Episode]
    final_observations: Span[Float32]
    final_pixels: Span[Byte]
    final_levels: Span[int]
