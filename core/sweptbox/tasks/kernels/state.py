"""What a compiled task holds beside its worlds and its episodes."""

from sweptbox.kernels.sensors.sensor import Byte
from sweptbox.runtime.layouts import Float32, Int8, Int32, Record, Span, Vector
from sweptbox.tasks.kernels.episodes import EpisodeTable

# The kinds of thing that a player tells apart. An observation shows a kind times `KIND_SCALE`.
HAZARD = -4
GOAL = -2
COIN = -1
EMPTY = 0
LOOSE = 1
PARTIAL = 2
SOLID = 4
NO_KIND = 127
KIND_SCALE = 0.25

TILES, RAYS, PIXELS = range(3)  # the kinds of observation
STATE_SIZE = 11  # numbers about the player, before the tiles or the rays
PATCH_COLUMNS = 11  # of the tiles that it sees
PATCH_ROWS = 9
RAY_COUNT = 32

# What the fused kernel can be asked to do with a world, in place of an action
SKIP = -1
OBSERVE = -2
SET_UP = -3  # an episode that has just begun
RESUME = -4  # an episode that has been loaded


class Coin(Record):
    """One cell of a body at rest that a tick can remove."""

    slot: Int32
    column: Int32
    row: Int32


class TileMap(Record):
    """What never changes in one level, as a grid of kinds, with the parts that its bodies play."""

    origin: Vector  # the top left of `cells`
    cell_size: Vector
    low: Vector  # a player beyond these corners is lost
    high: Vector
    columns: int
    rows: int
    player: Int32  # its slot
    has_behaviours: bool  # so a tick may change any body, and `cells` and `coins` have none of them
    full_speed: float  # what an observation shows as 1
    full_boosts: float
    cells: Span[Int8]  # row by row, with a patch of empty cells all round
    coins: Span[Coin]  # by column
    first_coins: Span[Int32]  # of each column, and one more
    kinds: Span[Int8]  # by slot
    inks: Span[Byte]  # by slot: its colour's place in the pixel sensor's palette
    targets: Span[Int32]  # slots of the goals or buttons
    balls: Span[Int32]


class Action(Record):
    """The inputs that one discrete action stands for."""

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


class Progress(Record):
    """How far one world is from being won. The task's own kernel measures it."""

    remaining: float  # the distance still to cover
    per_distance: float  # one over `remaining` at the start of the episode
    to_target: Vector
    to_ball: Vector
    pressed: Int32  # buttons
    left: Int32  # the first column and row of the patch of cells that the player sees
    top: Int32
    solved: bool
    stepping: bool  # its step has begun, and is waiting for larger buffers


class TaskRecord(Record):
    """All that the fused kernel works on, but for a step's actions and results."""

    table: Span[EpisodeTable]  # just one
    progress: Span[Progress]  # by world
    tile_maps: Span[TileMap]  # by start state
    actions: Span[Action]
    rays: Span[Vector]  # in cells
    weights: Terms
    observation: int
    observation_size: int
    ticks_per_step: int
    winning_kind: int  # what the player wins by touching
    gravity_factors: Vector  # the least and the greatest, if it `varies`
    speed_factors: Vector
    start_range: float
    varies: bool
    has_behaviours: bool  # some of its tile maps have
    has_like_settings: bool  # all its levels have the same
    cancelled: bool  # another thread sets it
    final_observations: Span[Float32]
    final_pixels: Span[Byte]  # the same memory
    final_levels: Span[int]
