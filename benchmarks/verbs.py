"""The time of each verb of a world, in process and through a server: python benchmarks/verbs.py [VERB ...]

It starts its own server on loopback. A time is the median of single calls on the wall clock, with the client's work.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from launching import SWEPTBOX, serving

from sweptbox import World
from sweptbox_client import Client, RemoteWorld
from sweptbox_server.bench import workloads
from sweptbox_server.bench.command import bounded_number
from sweptbox_server.bench.scenes import TILE, BounceScene, Platforms, RayScene
from sweptbox_server.bench.timing import format_table

SIZES = {10: (32, 16), 10_000: (256, 64)}  # Bodies, and the level's columns and rows
WAYS = ("in process", "HTTP", "socket")
LEAST_CALLS = 3
MOST_CALLS = 500
BATCH = 100  # Rays in `cast_rays`, and bodies in `add_many`
RECORDED_STEPS = 60
INPUTS = {"player": {"move": (1, 0)}}
PLANS = [[{"ticks": 10, "inputs": {"player": {"move": (side, 0)}}}] for side in (-1, 1)]
PEBBLE = {"radius": 2, "mask": "level"}
BLOCK = (2 * TILE, TILE, TILE, TILE)  # A rect that is open in every level
NOTES = f"""
In process, a state's bodies are only built when they are read, and nothing reads them here; the client builds them all.
Queries, and the other verbs that only read, are timed on a world that stands still; `hash` is timed after a step.
`cast_rays` and `add_many` are of {BATCH}, `rollout` is 2 plans of 10 ticks, and `replay` is of {RECORDED_STEPS} steps.
`step-hash` and `step-recorded` select no body, and `rollout` and `clone+step` only the player.
On a socket the client still uses HTTP for `restore`, and for the step of a clone."""


class Stage:
    """A player among boxes that bounce for ever, so that a late step is as much work as an early one."""

    def __init__(self, count: int) -> None:
        level = Platforms(*SIZES[count])
        rays = RayScene(BATCH, level)
        self.starts = rays.starts
        self.ends = rays.ends
        self.here = tuple(rays.starts[0].tolist())
        self.there = tuple(rays.ends[0].tolist())
        self.places = BounceScene(BATCH, level).positions
        start = self.places[0].tolist()
        world = workloads.rain(BounceScene(count - 1, level)).world
        world.add({"id": "player", "size": (8, 8), "position": start, "mask": "level", "controller": {}})
        world.step()
        world.checkpoint()
        self.snapshot = world.snapshot()


Subject = World | RemoteWorld
Call = Callable[[Subject, Stage], Any]


def nothing(*_: object) -> None:
    """Does nothing."""


class Verb(NamedTuple):
    call: Call
    """What is timed."""
    after: Callable[[Subject, Any], object] = nothing
    """Takes the result of each call, and sees that the next has the same work to do."""
    before: Callable[[Subject], object] = nothing
    """Runs once, before the first call."""


def query(type: str, **fields: Any) -> Verb:
    """Returns the verb of one kind of query."""
    if type in ("ray", "sweep"):
        return Verb(lambda world, stage: world.query({"type": type, "from": stage.here, "to": stage.there, **fields}))
    return Verb(lambda world, stage: world.query({"type": type, "position": stage.here, **fields}))


def add_and_remove(world: Subject, stage: Stage) -> None:
    (id,) = world.add(PEBBLE | {"position": stage.here})
    world.remove(id)


def clone_and_step(world: Subject, _: Stage) -> Subject:
    clone = world.clone()
    clone.step(inputs=INPUTS, select=["player"])
    return clone


def discard(_: Subject, clone: Subject) -> None:
    if isinstance(clone, RemoteWorld):
        clone.delete()


def move_on(world: Subject, _: object = None) -> None:
    world.step(inputs=INPUTS, select=["player"])


def record_steps(world: Subject) -> None:
    world.record()
    for _ in range(RECORDED_STEPS):
        move_on(world)


VERBS = {
    "step": Verb(lambda world, _: world.step(inputs=INPUTS)),
    "step-select-none": Verb(lambda world, _: world.step(inputs=INPUTS, select=())),
    "state": Verb(lambda world, _: world.state()),
    "query-ray": query("ray"),
    "query-sweep": query("sweep", radius=4),
    "query-point": query("point"),
    "query-overlap": query("overlap", radius=32),
    "query-nearest": query("nearest"),
    "cast_rays": Verb(lambda world, stage: world.cast_rays(stage.starts, stage.ends)),
    "add+remove": Verb(add_and_remove),
    "add_many": Verb(
        lambda world, stage: world.add_many(PEBBLE, stage.places),
        after=lambda world, ids: world.step(remove=ids, select=()),
    ),
    "update": Verb(lambda world, _: world.update("player", velocity=(0, -100)), after=move_on),
    "body": Verb(lambda world, _: world.body("player")),
    "bodies": Verb(lambda world, _: world.bodies()),
    "positions": Verb(lambda world, _: world.positions),
    "ids": Verb(lambda world, _: world.ids),
    "hash": Verb(lambda world, _: world.hash(), after=move_on),
    "step-hash": Verb(lambda world, _: world.step(inputs=INPUTS, select=(), hash=True)),
    "rollout": Verb(lambda world, _: world.rollout(PLANS, select=["player"])),
    "edit_level": Verb(
        lambda world, _: world.edit_level(fill=[{"rect": BLOCK}]),
        after=lambda world, _: world.edit_level(erase=[BLOCK]),
    ),
    "checkpoint": Verb(lambda world, _: world.checkpoint(), after=move_on),
    "reset": Verb(lambda world, _: world.reset(), after=move_on),
    "clone": Verb(lambda world, _: world.clone(), after=discard),
    "clone+step": Verb(clone_and_step, after=discard),
    "snapshot": Verb(lambda world, _: world.snapshot()),
    "restore": Verb(lambda world, stage: world.restore(stage.snapshot)),
    "record": Verb(lambda world, _: world.record(), after=move_on),
    "step-recorded": Verb(lambda world, _: world.step(inputs=INPUTS, select=()), before=lambda world: world.record()),
    "replay": Verb(lambda world, _: world.replay(), before=record_steps),
}


@contextmanager
def subjects(url: str) -> Iterator[list[Subject]]:
    """Gives a world for each of `WAYS`. The last two are the same one on the server."""
    with ExitStack() as stack:
        client = stack.enter_context(Client(url, token=""))
        remote = client.create_world()
        stack.callback(remote.delete)
        yield [World(), remote, stack.enter_context(remote.connect())]


def time_verb(verb: Verb, world: Subject, stage: Stage, seconds: float) -> float:
    """Calls a verb on a fresh copy of the stage for about `seconds`, and returns the median seconds of a call."""
    world.stop_recording()
    world.restore(stage.snapshot)
    verb.before(world)
    verb.after(world, verb.call(world, stage))  # The first call only warms up.
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < LEAST_CALLS or (len(times) < MOST_CALLS and time.perf_counter() < deadline):
        began = time.perf_counter()
        result = verb.call(world, stage)
        times.append(time.perf_counter() - began)
        verb.after(world, result)
        del result  # Or else the next call would be timed with freeing it.
    return statistics.median(times)


def format_time(seconds: float) -> str:
    """Formats a time to three figures: 12.3 us."""
    if seconds >= 0.9995:
        return f"{seconds:.3g} s"
    if seconds >= 0.9995e-3:
        return f"{seconds * 1e3:.3g} ms"
    return f"{seconds * 1e6:.3g} us"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("verbs", nargs="*", metavar="VERB", help=f"any of {', '.join(VERBS)}; all by default")
    parser.add_argument(
        "--seconds", type=bounded_number(0, 60, float), default=0.25, help="for each figure (default: %(default)s)"
    )
    options = parser.parse_args(arguments)
    if unknown := set(options.verbs) - set(VERBS):
        parser.error(f"there is no verb {min(unknown)!r}; choose from {', '.join(VERBS)}")
    stages = [Stage(count) for count in SIZES]
    rows = []
    with serving(*SWEPTBOX) as server, subjects(server.url) as worlds:
        for name in options.verbs or VERBS:
            print(f"{name} ...", file=sys.stderr)
            times = [time_verb(VERBS[name], world, stage, options.seconds) for stage in stages for world in worlds]
            rows.append([name, *map(format_time, times)])
    print(format_table(["verb", *(f"{count:,}: {way}" for count in SIZES for way in WAYS)], rows))
    print(NOTES)


if __name__ == "__main__":
    main()
