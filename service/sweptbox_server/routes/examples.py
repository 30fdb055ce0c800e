"""Payloads for the OpenAPI document. They work on the world "demo", in the order of the document."""

from typing import Any

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.levels import LevelSource

GRID = "##########\n#        #\n#        #\n#     o  #\n# P     G#\n##########\n"

WORLD = {"id": "demo", "gravity": [0, 2400], "level": {"source": GRID}}
STEP = {"ticks": 30, "inputs": {"player": {"move": [1, 0], "jump": True}}}
QUERIES = {"queries": [{"type": "ray", "from": [40, 40], "to": [40, 400], "mask": "level"}]}
ROLLOUT = {
    "plans": [[{"ticks": 20, "inputs": {"player": {"move": [direction, 0]}}}] for direction in (-1, 1)],
    "until": ["goal"],
}
LEVEL: dict[str, Any] = {"shown": LevelSource, "example": {"source": GRID}}
BODIES: dict[str, Any] = {
    "shown": Body | list[Body],
    "example": {"radius": 4, "position": [80, 30], "velocity": [120, 0], "response": "bounce"},
}
CHANGES: dict[str, Any] = {"shown": Body, "example": {"position": [40, 40], "controller": {"boosts": 2}}}
