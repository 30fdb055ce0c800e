"""What spares a small world the general routines changes no bit: enclosures, and the stages that run across a chunk."""

import numpy as np
import pytest

from scenes import (
    GROUND,
    box,
    for_random_scenes,
    make,
    random_mover,
    random_number,
    random_place,
    random_settings,
    random_solids,
    walls,
)
from sweptbox import Batch, World
from sweptbox_gym import make_vec

BUTTONS = ("jump", "boost", "cut_jump", "drop")


def sweeping_copy(world):
    copy = world.clone()
    copy.simulation.scene.table.record.settings.sweeps_all = True
    copy.simulation.scene.table.record.cache.stale = True
    return copy


def random_controller(random, tile):
    controller = {"speed": tile * random.choice([3, 6, 8.75, 17.5]), "jump_speed": tile * random.choice([10, 20])}
    options = {
        "acceleration": 50 * tile,
        "deceleration": 50 * tile,
        "step_up": tile,
        "wall_jump": (5 * tile, 15 * tile),
        "corner_correction": tile,
        "boosts": 5,
    }
    return controller | {name: value for name, value in options.items() if random.random() < 0.2}


def random_options(random, dimensions, tile):
    gravity = random.choice([(0, 0, 0), (0, 75, 0), (0, 75, 0), (0, 75, 0), (-30, 0, 0), (0, 0, -30)])
    options = {"gravity": [tile * part for part in gravity[:dimensions]], "dt": random.choice([1 / 60, 1 / 60, 1 / 32])}
    return options | random.choice([{}, {}, {}, {"max_fall_speed": 8 * tile}, {"solver": "axis"}])


def tile_world(random, dimensions=2, tile=None, options=None):
    """A few boxes in a room of tiles, often at round numbers, so that they arrive exactly at faces and corners."""
    tile = tile or random.choice([16, 32, 0.3])
    shift = random.choice([0, 0, -7.7, 1e6])
    options = options or random_options(random, dimensions, tile)
    cells = [(column, row) for column in range(1, 9) for row in range(1, 7)]
    random.shuffle(cells)

    def rect(column, row, width=1, height=1):
        return [shift + column * tile, shift + row * tile, width * tile, height * tile]

    def body(**fields):
        column, row = cells.pop()
        position = [shift + (column + 0.5) * tile, shift + (row + 0.5) * tile, 0][:dimensions]
        size = [tile * random.choice([0.5, 0.5, 0.625, 1, random.uniform(0.2, 1)]) for _ in range(dimensions)]
        return {"position": position, "size": size, **fields}

    solids = [rect(0, 0, 10), rect(0, 7, 10), rect(0, 0, 1, 8), rect(9, 0, 1, 8)]
    solids += [rect(*cells.pop()) for _ in range(random.choice([0, 3, 10]))]
    solids += [{"rect": rect(*cells.pop(), 2), "one_way": True} for _ in range(random.choice([0, 0, 3]))]
    bodies = [body(id="player", layer="player", controller=random_controller(random, tile))]
    kinds = [
        {},
        {"mask": "level", "layer": "loner"},
        {"movability": "lightweight", "damping": 0.3},
        {"acceleration": [random.choice([-20, 20]) * tile] * dimensions},
        {"gravity_scale": random.choice([0, -1, 1e-9])},
        {"size": None, "radius": tile / 3, "response": "bounce"},
        {"events": True},
        {"trigger": True},
        {"trigger": True, "once": True, "movability": "immovable"},
        {"movability": "immovable", "one_way": random.random() < 0.5},
    ]
    for _ in range(random.choice([0, 1, 2, 5])):
        velocity = [tile * random_number(random, -8, 8, 2) for _ in range(dimensions)]
        fields = random.choice(kinds)
        bodies.append(body(**fields) | ({} if "movability" in fields else {"velocity": velocity}))
    return make(*bodies, solids=solids, dimensions=dimensions, **options)


def meeting_world(random, dimensions):
    """A few movers of all kinds, fast and slow, which now and then pass close to each other in a room with slopes."""
    options = random_settings(random) | {"dimensions": dimensions}
    options["gravity"] = random.choice([(0, 0, 0), (0, 0, 0), (0, 900, 0)])[:dimensions]
    bodies = [random_mover(random, dimensions) for _ in range(random.choice([2, 4, 7]))]
    for body in bodies:
        body |= random.choice([{}, {}, {}, {"trigger": True}, {"one_way": True}, {"damping": 0.1}])
        body.pop("controller", None)
    player = {"id": "player", "radius": 5, "position": random_place(random, dimensions), "controller": {}}
    return make(player, *bodies, solids=walls(400) + random_solids(random, 2), **options)


def random_input(random, dimensions):
    move = [random.choice([-1, 0, 1]) for _ in range(dimensions)]
    return {"move": move} | {button: random.random() < 0.15 for button in BUTTONS}


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("scene", [tile_world, meeting_world])
@for_random_scenes
def test_enclosures_and_the_test_for_being_apart_change_no_bit(scene, dimensions, random):
    world = scene(random, dimensions)
    sweeping = sweeping_copy(world)
    for _ in range(150):
        ticks = random.choice([1, 1, 1, 4, 12])
        inputs = {"player": random_input(random, dimensions)}
        assert world.step(ticks, inputs=inputs).events == sweeping.step(ticks, inputs=inputs).events
        assert world.hash() == sweeping.hash()


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("scene", [tile_world, meeting_world])
@for_random_scenes
def test_the_stages_of_a_chunk_change_no_bit(scene, dimensions, random):
    worlds = [scene(random, dimensions) for _ in range(3)]
    batch = Batch(worlds)
    alone = [sweeping_copy(world) for world in worlds]
    for _ in range(40):
        ticks = random.choice([1, 4, 12])
        inputs = [random_input(random, dimensions) for _ in worlds]
        step = batch.step(ticks, **{name: [[each[name]] for each in inputs] for name in inputs[0]})
        states = [world.step(ticks, inputs={"player": each}) for world, each in zip(alone, inputs, strict=True)]
        expected = [(row, event.tick, event.type) for row, state in enumerate(states) for event in state.events]
        assert list(zip(step.world, step.tick, step.type, strict=True)) == expected
        assert [batch.world(row).hash() for row in range(3)] == [world.hash() for world in alone]


@pytest.mark.filterwarnings("ignore:levels")
@pytest.mark.parametrize("threads", [1, 2])
@for_random_scenes
def test_lanes_across_worlds_change_no_bit(threads, random):
    shared = random_options(random, 2, 16) if random.random() < 0.8 else None  # lanes need the same settings
    levels = [tile_world(random, 2, 16, shared) for _ in range(4)]
    envs = make_vec("Platformer-v0", 11, levels=levels, ticks_per_step=3, threads=threads)
    envs.reset(seed=0)
    alone = [sweeping_copy(envs.batch.world(row)) for row in range(11)]
    for _ in range(30):
        actions = [random.randrange(12) for _ in alone]
        terminated = envs.step(actions)[2]
        if terminated.any():
            break
        for world, action in zip(alone, actions, strict=True):
            button, across = divmod(action, 3)
            inputs = {"move": [(0, -1, 1)[across], 0], "jump": button == 1, "boost": button == 2, "drop": button == 3}
            world.step(3, inputs={"player": inputs})
        assert [envs.batch.world(row).hash() for row in range(11)] == [world.hash() for world in alone]


def test_a_chunk_goes_on_where_its_buffers_ran_out():
    world = make(box("a", 0, -8, 8, 8, controller={"speed": 600, "boosts": 9}), solids=[GROUND], g=900)
    world.add_many({"radius": 1, "trigger": True}, [(300 + number / 100, -4) for number in range(200)])
    batch = Batch([world] * 70)
    batch.step(2)
    world.step(2)
    step = batch.step(40, move=np.tile([1, 0], (70, 1, 1)))
    state = world.step(40, inputs={"a": {"move": [1, 0]}})
    assert len(state.events) == 400 and step.world.tolist() == np.arange(70).repeat(400).tolist()
    assert {batch.world(row).hash() for row in range(70)} == {world.hash()}


def test_a_player_jumps_lands_and_bumps_into_a_wall_without_a_sweep():
    world = World()
    world.load_level("#       \n" * 9 + "#P      \n########", tile_size=32)
    world.step(5)
    enclosure = world.simulation.scene.table["cache.enclosures"]
    enclosure["margin"][0, 0] = mark = enclosure["margin"][0, 0] * 1.5  # a sweep would fit the enclosure anew
    assert not world.step(10, inputs={"player": {"move": [-1, 0], "jump": True}}).bodies["player"].on_ground
    player = world.step(40).bodies["player"]
    assert player.on_ground and player.on_wall and player.position == (40, 301)
    assert enclosure["margin"][0, 0] == mark


def test_dropping_on_firm_ground_beside_a_one_way_platform_does_nothing():
    solids = [GROUND, {"rect": [0, -12, 40, 2], "one_way": True}]
    worlds = [make(box("a", 0, -8, 8, 8, controller={}), solids=solids, g=900) for _ in range(2)]
    for world, drop in zip(worlds, (False, True), strict=True):
        world.step(2)
        world.step(inputs={"a": {"drop": drop}})
    assert worlds[0].hash() == worlds[1].hash()
