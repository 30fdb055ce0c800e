"""The scenes as plain arrays, which any engine can be given, and what must be true of them at the end."""

from sweptbox_server.bench.scenes.base import DT, ROUNDING, SEED, TICKS, TILE, Array, BodyScene, FallingScene
from sweptbox_server.bench.scenes.crates import BallScene, CrateScene, LoneScene
from sweptbox_server.bench.scenes.crowd import CrowdScene
from sweptbox_server.bench.scenes.heaps import BallHeapScene, HeapScene, RestScene
from sweptbox_server.bench.scenes.level import Platforms
from sweptbox_server.bench.scenes.lifts import LiftScene
from sweptbox_server.bench.scenes.patrols import PatrolScene, SliderScene
from sweptbox_server.bench.scenes.players import PlayersScene
from sweptbox_server.bench.scenes.rain import BounceScene, RainScene
from sweptbox_server.bench.scenes.rays import RayScene
from sweptbox_server.bench.scenes.room import Frame, RoomScene
from sweptbox_server.bench.scenes.sight import SightScene

__all__ = [
    "DT",
    "ROUNDING",
    "SEED",
    "TICKS",
    "TILE",
    "Array",
    "BallHeapScene",
    "BallScene",
    "BodyScene",
    "BounceScene",
    "CrateScene",
    "CrowdScene",
    "FallingScene",
    "Frame",
    "HeapScene",
    "LiftScene",
    "LoneScene",
    "PatrolScene",
    "Platforms",
    "PlayersScene",
    "RainScene",
    "RayScene",
    "RestScene",
    "RoomScene",
    "SightScene",
    "SliderScene",
]
