"""A platformer level: up a ramp, over spikes, onto a lift and up to the goal, with coins on the way."""

from sweptbox import World

LEVEL = r"""
#                              #
#                              #
#                           G  #
#                         ######
#                         ######
#                         ######
#                         ######
#                      o  ######
#           o             ######
#        o                ######
#      /####   ######     ######
# P   /#####^^^######     ######
#####################     ######
"""[1:]
LIFT = {
    "id": "lift",
    "size": (80, 8),
    "position": (376, 164),
    "movability": "immovable",
    "path": {"points": [(376, 52)], "speed": 56},  # up and down again in four seconds
}
RIGHT, STILL = {"move": (1, 0)}, {"move": (0, 0)}
PLAN = [(30, RIGHT), (26, {"jump": True}), (184, STILL), (16, RIGHT), (104, STILL), (60, RIGHT)]

world = World()
world.load_level(LEVEL, bodies=[LIFT], player={"controller": {"jump_height": 40}})
for ticks, pressed in PLAN:
    state = world.step(ticks, inputs={"player": pressed}, until=["hazard", "goal"])
    for event in state.events:
        if event.type == "enter":
            print(f"tick {event.tick}: {event.other} reached {event.body}")
    if state.stopped:
        break
