"""Single calls beside pymunk, and beside many coins: python benchmarks/calls.py [--rounds N]

Needs the `bench` extra.
"""

import argparse
import statistics

import numpy as np
import pymunk

from sweptbox import World
from sweptbox_server.bench import calls
from sweptbox_server.bench.command import bounded_number
from sweptbox_server.bench.timing import Workload, format_table, measure_interleaved, median_ratio, require

DT = 1 / 60
LEVEL, OTHERS = 1, 2  # pymunk's category bits
FEW = 1000
MANY = 100_000
COLLECTED = 200


class PymunkCalls(Workload):
    """The same room, with one iteration and no callbacks."""

    unit = "calls"

    def __init__(self) -> None:
        self.room = calls.CallScene()

    def prepare(self) -> None:
        room = self.room
        space = pymunk.Space()
        space.gravity = (0, room.gravity)
        space.iterations = 1
        self.space = space
        self.player = pymunk.Body(1, np.inf)
        self.player.position = room.start
        walls = [pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(*wall.flat)) for wall in room.level.walls]
        coins = [pymunk.Circle(space.static_body, room.coin_radius, coin) for coin in room.coins]
        shapes = [*walls, *coins, pymunk.Poly.create_box(self.player, (room.size, room.size))]
        for shape in shapes:
            shape.sensor, shape.filter = (
                shape in coins,
                pymunk.ShapeFilter(categories=LEVEL if shape in walls else OTHERS),
            )
        space.add(self.player, *shapes)
        space.step(DT)


class PymunkSteps(PymunkCalls):
    def run(self) -> int:
        space = self.space
        player = self.player
        self.trail = []
        for side in self.room.sides:
            player.velocity = side * self.room.speed, player.velocity.y
            space.step(DT)
            self.trail.append(player.position)
        return calls.CALLS

    def check(self) -> None:
        """It has no continuous collision, so the player may dip into a solid, as long as it comes out again."""
        inside = self.room.level.blocks(np.array(self.trail))
        require(inside.mean() < 0.05, "the player stayed inside the level")
        require(np.ptp(np.array(self.trail)[-120:, 0]) > 50, "the player did not follow its inputs")


class PymunkRays(PymunkCalls):
    def run(self) -> int:
        self.fractions = []
        level = pymunk.ShapeFilter(mask=LEVEL)
        for start, end in self.room.segments:
            hit = self.space.segment_query_first(start, end, 0, level)
            self.fractions.append(hit.alpha if hit else np.inf)
        return calls.CALLS

    def check(self) -> None:
        self.room.rays.check(np.array(self.fractions))


class BesideCoins(Workload):
    """A player at the start of a row of coins, with other coins far away."""

    unit = "calls"

    def __init__(self, others: int) -> None:
        self.world = World(gravity=None)
        coin = {"radius": 1, "trigger": True, "once": True}
        self.world.add({"id": "player", "radius": 1, "velocity": (600, 0)})
        self.world.add_many(coin, [(10.0 * place, 0) for place in range(1, COLLECTED + 1)])
        self.far = self.world.add_many(coin, np.random.default_rng(1).uniform(1000, 9000, (others, 2)))
        self.world.checkpoint()

    def prepare(self) -> None:
        self.world.reset()
        self.world.query({"type": "point", "position": (0, 0)})  # Any engine builds its indexes on first use.


class Collecting(BesideCoins):
    """One-tick steps, each of which collects a coin."""

    def run(self) -> int:
        for _ in range(COLLECTED):
            self.world.step(select=["player"])
        return COLLECTED

    def check(self) -> None:
        require(self.world.ids == ["player", *self.far], "the wrong coins are left")


class Editing(BesideCoins):
    """Moving a coin, removing it and adding another count as one call."""

    def run(self) -> int:
        for id in self.far[:COLLECTED]:
            self.world.update(id, position=(0, 50))
            self.world.remove(id)
            self.world.add({"id": id, "radius": 1, "trigger": True, "position": (0, -50)})
        return COLLECTED

    def check(self) -> None:
        (hits,) = self.world.query({"type": "point", "position": (0, -50), "triggers": True})
        require(len(hits) == COLLECTED, "some coins are not where they were put")


def microseconds(rates: list[float]) -> str:
    return f"{1e6 / statistics.median(rates):.1f} us"


def compare(title: str, ours: Workload, peer: str, theirs: Workload, rounds: int) -> list[str]:
    rates, peers_rates = measure_interleaved([ours, theirs], rounds)
    ratio = median_ratio(rates, peers_rates)
    return [title, microseconds(rates), f"{peer}: {microseconds(peers_rates)}", f"{ratio:.2f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=bounded_number(1, 1000), default=15, help="timed turns (default: %(default)s)")
    rounds = parser.parse_args().rounds
    rows = [
        compare("Step with an input, read the position", calls.Steps(), "pymunk", PymunkSteps(), rounds),
        compare("One ray through query", calls.SingleRays(), "pymunk", PymunkRays(), rounds),
    ]
    edits = {
        "update": calls.Updates,
        "add and remove": calls.Additions,
        "clone": calls.Clones,
        "restore": calls.Restores,
    }
    for title, rates in zip(edits, measure_interleaved([make() for make in edits.values()], rounds), strict=True):
        rows.append([title, microseconds(rates), "", ""])
    for title, make in ("Collect a coin", Collecting), ("Update, remove and add a coin", Editing):
        rows.append(compare(f"{title} beside {MANY:,}", make(MANY), f"beside {FEW:,}", make(FEW), rounds))
    print(format_table(("call", "Sweptbox", "beside", "speed ratio"), rows))


if __name__ == "__main__":
    main()
