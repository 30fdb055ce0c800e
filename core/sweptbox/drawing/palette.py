"""The colours of pictures, which the viewer shares."""

from collections.abc import Sequence

from sweptbox.definitions.bodies import Body, takes_inputs

Colour = tuple[int, int, int]

OUTSIDE = (15, 18, 26)
EMPTY = (24, 29, 41)
SOLID = (58, 71, 96)
STONE, FIXED = (100, 122, 164), (116, 128, 154)  # in 3D and in full light: the level, and an immovable body
EDGE = (150, 176, 220)
CORNER = (240, 244, 252)
ONE_WAY = (94, 214, 200)
PLAYER = (84, 170, 255)
INACTIVE = (96, 100, 110)
TRIGGER = (190, 140, 255)
LADDER = (214, 166, 104)
WATER = (64, 128, 255)
ZONE = (160, 230, 250)
BY_LAYER = {"coin": (255, 208, 70), "hazard": (255, 92, 92), "goal": (104, 226, 120)}
BY_MOVABILITY = {"immovable": (140, 150, 170), "movable": (255, 156, 84), "lightweight": (255, 150, 206)}
TEAMS = {
    "red": (240, 84, 110),
    "blue": PLAYER,
    "green": (150, 214, 60),
    "yellow": (240, 232, 110),
    "purple": (168, 110, 250),
    "white": (232, 236, 244),
}
TRIGGER_ALPHA = 70


def _team_colour(layers: Sequence[str]) -> Colour:
    """A layer that names no colour gets one by the sum of its letters, so that team_1 and team_2 differ."""
    if not layers or "player" in layers or "default" in layers:
        return PLAYER
    known = BY_LAYER | TEAMS
    named = next((known[layer] for layer in layers if layer in known), None)
    return named or list(TEAMS.values())[sum(map(ord, layers[0])) % len(TEAMS)]


def colour_of(body: Body) -> Colour:
    if not body.active:
        return INACTIVE
    layers = [body.layer] if isinstance(body.layer, str) else body.layer
    if takes_inputs(body.controller):
        return _team_colour(layers)
    for layer in layers:
        if layer in BY_LAYER:
            return BY_LAYER[layer]
    if body.zone:
        return LADDER if body.zone.grab else ZONE if body.zone.damping is None else WATER
    return TRIGGER if body.trigger else ONE_WAY if body.one_way else BY_MOVABILITY[body.movability or "movable"]
