"""A bot that crosses the built-in room over HTTP: up a wall of 5 tiles, then over a pit of 10.

Start `sweptbox serve`, then run `python examples/bot.py [URL]`.
"""

import sys

from sweptbox import BodyState
from sweptbox_client import Client, RemoteWorld

STRIDE = 5  # A little more than the player covers in a tick


def ground_ends(world: RemoteWorld, player: BodyState) -> bool:
    """Sweeps the player's box down from one stride ahead."""
    x, y = player.position
    probe = {"type": "sweep", "size": (16, 38), "from": (x + STRIDE, y), "to": (x + STRIDE, y + 1), "mask": "level"}
    (hits,) = world.query(probe)
    return not hits


def cross(world: RemoteWorld) -> bool:
    """Runs right, and jumps at a wall or at the edge of a drop."""
    state = world.step(0)
    while not state.stopped and state.tick < 600:
        player = state.bodies["player"]
        jump = player.on_ground and (player.on_wall or ground_ends(world, player))
        if jump:
            print(f"tick {state.tick}: jumping at x = {player.position[0]:.0f}")
        inputs = {"player": {"move": (1, 0), "jump": jump}}
        state = world.step(inputs=inputs, until=["goal", "hazard"], select=["player"], expect_tick=state.tick)
    arrived = any(event.body == "goal" for event in state.events)
    print(f"tick {state.tick}: {'reached the goal' if arrived else 'did not get there'}")
    return arrived


def main() -> int:
    with Client(*sys.argv[1:2]) as client:
        world = client.create_world(level=client.levels()["room"])
        try:
            return 0 if cross(world) else 1
        finally:
            world.delete()


if __name__ == "__main__":
    sys.exit(main())
