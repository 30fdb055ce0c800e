"""Queries, sweeps and separation in random scenes, against the oracle."""

import math

import numpy as np

import oracle
from scenes import for_random_scenes, make, near, random_place, random_shape, random_solids


def random_things(random, count):
    dimensions = random.choice([2, 2, 3])
    level = random_solids(random, 3)
    bodies = [
        {"id": f"b{number}", "position": random_place(random, dimensions), **random_shape(random, dimensions, 30, 0.5)}
        | {"movability": random.choice(["immovable", "movable"])}
        for number in range(count)
    ]
    things = [(None, oracle.solid(solid, dimensions)) for solid in level]
    things += [(body["id"], oracle.body(body)) for body in bodies]
    return make(*bodies, solids=level, dimensions=dimensions), things, dimensions


def anywhere(random, dimensions):
    return [random.uniform(-20, 180), random.uniform(-20, 180), random.uniform(-9, 9)][:dimensions]


@for_random_scenes
def test_rays_and_sweeps(random):
    world, things, dimensions = random_things(random, 3)
    start = anywhere(random, dimensions)
    end = anywhere(random, dimensions)
    shape = random.choice([{}, random_shape(random, dimensions, turned=0)])
    probe = oracle.body({"position": start, **shape})
    expected = {}
    for id, thing in things:
        if (fraction := oracle.impact(probe, oracle.add(end, start, -1), thing)) <= 1:
            expected[id] = min(fraction, expected.get(id, 1))
    query = {"type": "sweep" if shape else "ray", "from": start, "to": end, **shape}
    hits, nearest = world.query(query | {"all": True}, query)
    assert {hit.body: hit.fraction for hit in hits} == near(expected, 1e-7)
    assert nearest == hits[:1] and [hit.fraction for hit in hits] == sorted(hit.fraction for hit in hits)
    for hit in hits:
        assert hit.point == near(oracle.add(start, oracle.add(end, start, -1), hit.fraction), 1e-7)
        if not hit.inside:  # a small move along the normal parts them by as much
            backed = oracle.body({"position": oracle.add(hit.point, hit.normal, 1e-4), **shape})
            assert max(oracle.depth(backed, thing) for id, thing in things if id == hit.body) == near(-1e-4, 1e-7)


@for_random_scenes
def test_points_overlaps_and_nearest(random):
    world, things, dimensions = random_things(random, 40)
    for position in (anywhere(random, dimensions) for _ in range(3)):
        shape = random_shape(random, dimensions, turned=0)
        queries = [{"type": kind, "position": position} for kind in ("point", "nearest")]
        inside, (nearest,), overlapping = world.query(*queries, {"type": "overlap", "position": position, **shape})[:3]
        for hits, probe in (inside, {}), (overlapping, shape):
            probe = oracle.body({"position": position, **probe})
            assert {hit.body for hit in hits} == {id for id, thing in things if oracle.depth(probe, thing) > 0}
            assert len(hits) == len({hit.body for hit in hits})
        distance = min(max(-oracle.depth(oracle.Shape([position]), thing), 0) for _, thing in things)
        assert nearest.distance == near(distance) == math.dist(nearest.point, position)


@for_random_scenes
def test_batched_rays_equal_single_ones_with_the_index_and_without(random):
    world, _, dimensions = random_things(random, 200)
    starts, ends = (np.array([random_place(random, dimensions, -40) for _ in range(60)]) for _ in range(2))
    batch = world.cast_rays(starts, ends, threads=random.choice([1, 2]))
    for ray, (start, end) in enumerate(zip(starts, ends, strict=True)):
        (hits,) = world.query({"type": "ray", "from": start, "to": end})
        found = [(hit.body, hit.fraction, hit.normal, hit.inside) for hit in hits]
        expected = (batch.body[ray], batch.fraction[ray], tuple(batch.normal[ray]), batch.inside[ray])
        assert found == ([] if batch.fraction[ray] == math.inf else [expected])


@for_random_scenes
def test_rays_along_grid_lines_and_diagonals_stop_where_both_sides_are_solid(random):
    rows = ["".join(random.choice("#..") for _ in range(8)) for _ in range(8)]
    world = make(source="\n".join([*rows, "#"]).replace(" ", "."))

    def filled(x, y):
        return 0 <= x < 8 and 0 <= y < 9 and [*rows, "#......."][math.floor(y)][math.floor(x)] == "#"

    for _ in range(20):
        x = random.randint(0, 8)
        y = random.randint(0, 8)
        across, down = random.choice([(1, 0), (0, -1), (1, 1), (-1, 1)])
        x = x - 10 * across
        y = y - 10 * down
        expected = []
        for steps in range(21):
            around = [
                (dx, dy)
                for dx in (-0.5, 0.5)
                for dy in (-0.5, 0.5)
                if filled(x + steps * across + dx, y + steps * down + dy)
            ]
            sides = {np.sign(dx * down - dy * across) for dx, dy in around}
            if 0 in sides or sides == {-1, 1}:
                expected = [near(steps / 20.5)]
                break
        start = [16 * x, 16 * y]
        end = [16 * (x + 20.5 * across), 16 * (y + 20.5 * down)]
        assert [hit.fraction for hit in world.query({"type": "ray", "from": start, "to": end})[0]] == expected


@for_random_scenes
def test_two_bodies_part_by_the_shortest_vector(random):
    dimensions = random.choice([2, 3])
    light, heavy = (
        {
            "position": [random.choice([0, random.uniform(-6, 6)]) for _ in range(dimensions)],
            **random_shape(random, dimensions, turned=0.5),
        }
        for _ in range(2)
    )
    world = make(light | {"movability": "lightweight"}, heavy, dimensions=dimensions)
    depth = oracle.depth(oracle.body(light), oracle.body(heavy))
    world.step()
    moved, stayed = world.positions.tolist()
    assert stayed == heavy["position"] and math.dist(moved, light["position"]) == near(max(depth, 0))
    assert oracle.depth(oracle.body(light, moved), oracle.body(heavy)) == near(min(depth, 0))


@for_random_scenes
def test_the_broad_phase_finds_every_pair(random):
    """Bodies of very different sizes, some far away, are each a trigger for all the others."""
    dimensions = random.choice([2, 3])
    bodies = []
    for number in range(60):
        position = [part + random.choice([0, 0, 0, 1e7]) for part in anywhere(random, dimensions)]
        fields = {"id": str(number), "position": position, "radius": random.choice([0.01, 3, 4, 9, 50])}
        bodies.append(
            fields
            | {
                "trigger": True,
                "movability": "movable" if number % 3 else "immovable",
                "mask": random.choice(["*", "x"]),
            }
        )
    expected = {
        (a["id"], b["id"])
        for a in bodies
        for b in bodies
        if a is not b and a["mask"] == "*" and "movable" in (a["movability"], b["movability"])
        if math.dist(a["position"], b["position"]) < a["radius"] + b["radius"]
    }
    reported = [(event.body, event.other) for event in make(*bodies, dimensions=dimensions).step().events]
    assert sorted(reported) == sorted(expected)
