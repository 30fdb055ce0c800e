"""The colours of pictures, which the viewer shares."""

from sweptbox.definitions.bodies import Body, takes_inputs

Colour = tuple[int, int, int]

OUTSIDE, EMPTY, SOLID = (15, 18, 26), (24, 29, 41), (58, 71, 96)
STONE, FIXED = (100, 122, 164), (116, 128, 154)  # in 3D and in full light: the level, and an immovable body
EDGE, CORNER, ONE_WAY = (150, 176, 220), (240, 244, 252), (94, 214, 200)
PLAYER, INACTIVE, TRIGGER = (84, 170, 255), (96, 100, 110), (190, 140, 255)
LADDER, WATER, ZONE = (214, 166, 104), (64, 128, 255), (160, 230, 250)
BY_LAYER = {"coin": (255, 208, 70), "hazard": (255, 92, 92), "goal": (104, 226, 120)}
BY_MOVABILITY = {"immovable": (140, 150, 170), "movable": (255, 156, 84), "lightweight": (255, 150, 206)}
TRIGGER_ALPHA = 70


def colour_of(body: Body) -> Colour:
    if not body.active:
        return INACTIVE
    if takes_inputs(body.controller):
        return PLAYER
    for layer in [body.layer] if isinstance(body.layer, str) else body.layer:
        if layer in BY_LAYER:
            return BY_LAYER[layer]
    if body.zone:
        return LADDER if body.zone.grab else ZONE if body.zone.damping is None else WATER
    return TRIGGER if body.trigger else ONE_WAY if body.one_way else BY_MOVABILITY[body.movability or "movable"]
