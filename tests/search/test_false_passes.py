"""A search refuses a request whose answer would mislead."""

import pytest

from search.search_tools import FLOOR, WALLS, built, goal, grid
from sweptbox import InvalidInput, World

LOW_ROOM = "######      \n#    #      \n# P  #   G  \n############"
SPIKES = "##########\n#        #\n#        #\n# P ^^^ G#\n##########"
THIN_WALLS = [[-2, -2, 36, 2], [-2, 48, 36, 2], [-2, 0, 2, 48], [32, 0, 2, 48]]
CEILING = {"size": (400, 4), "position": (200, -32), "movability": "immovable"}


def test_a_player_that_would_be_put_on_the_roof_is_refused_with_its_size_and_place():
    world = grid(LOW_ROOM)
    before = world.hash()
    with pytest.raises(InvalidInput, match="'player', of size 16 by 38, does not fit at 40, 29"):
        world.reach()
    assert world.hash() == before
    assert grid(LOW_ROOM, player={"size": (12, 14)}).reach().unreached == ["goal"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: grid("######      \n# P  #   G  \n############"),  # its centre is in the ceiling
        lambda: grid("######      \n# P  #   G  \n############", player={"size": (16, 90)}),  # most is above it
        lambda: grid(LOW_ROOM, player={"radius": 18}),
        lambda: grid(LOW_ROOM, player={"size": (30, 30), "rotation": 45}),
        lambda: grid(LOW_ROOM, player={"size": (100, 12)}),
        lambda: grid(LOW_ROOM, {"solver": "axis", "substeps": 4}),
        lambda: grid(LOW_ROOM, {"gravity": (0, 0)}),
        lambda: grid(LOW_ROOM, {"dimensions": 3}),
        lambda: built([FLOOR], CEILING, goal(300, -50), at=(200, -19)),
        lambda: built(THIN_WALLS, goal(-40, 100), at=(-1, 46)),  # the room is large enough, but it starts in the wall
        lambda: built([[0, 0, 400, 400]], goal(300, -8), at=(200, 200)),
    ],
)
def test_so_is_any_body_that_would_be_taken_through_a_solid(make):
    with pytest.raises(InvalidInput, match="does not fit"):
        make().reach()


@pytest.mark.parametrize("edit", [{"fill": [{"rect": [0, -34, 400, 4]}]}, {"add": [CEILING]}])
def test_so_is_one_that_has_been_running_until_an_edit_lowers_its_ceiling(edit):
    world = built([FLOOR], goal(300, -50), at=(200, -19))
    world.step(5)
    world.step(0, **edit)
    for each in world, World.from_snapshot(world.snapshot()):
        with pytest.raises(InvalidInput, match="does not fit"):
            each.reach()


def test_a_body_in_the_corner_of_a_room_that_is_large_enough_is_searched_in_it():
    assert built(THIN_WALLS, goal(-40, 100), at=(3, 46)).reach().unreached == ["goal"]


def test_so_is_one_in_a_room_of_boxes():
    world = World(dimensions=3, gravity=(0, -900, 0))
    slabs = [{"box": [-99, -8, -99, 198, 8, 198]}, {"box": [-99, 10, -99, 198, 2, 198]}]
    world.load_level(solids=slabs, player={"size": (8, 16, 8), "position": (0, 8, 0)})
    with pytest.raises(InvalidInput, match="size 8 by 16 by 8"):
        world.reach()


@pytest.mark.parametrize("at", [(20, -19), (20, -15), (20, 0), (3, -19), (3, -10), (20, -100)])
@pytest.mark.parametrize("player", [{}, {"radius": 10}])
def test_a_body_that_only_sinks_into_a_floor_or_a_wall_is_searched(at, player):
    assert list(built([FLOOR, *WALLS], goal(300, -8), at=at, player=player).reach().reached) == ["goal"]


@pytest.mark.parametrize("fields", [{"one_way": True}, {"trigger": True}, {"layer": "scenery"}])
def test_what_is_no_solid_to_it_may_pass_through_it(fields):
    world = built([FLOOR], CEILING | fields, goal(300, -8), at=(20, -15), player={"mask": ["level", "default"]})
    assert list(world.reach().reached) == ["goal"]


@pytest.mark.parametrize(
    ("field", "layers", "wrong"), [("avoid", ["hazards"], "hazards"), ("targets", ["coin", "Goal"], "Goal")]
)
def test_a_layer_that_the_world_never_had_is_refused_beside_those_that_it_has(field, layers, wrong):
    with pytest.raises(InvalidInput, match=f"{field}: .*'{wrong}'.*'goal', 'hazard', 'level', 'player'"):
        grid(SPIKES).reach(**{field: layers})


def test_built_in_layers_and_those_of_bodies_that_are_gone_are_known():
    world = built([FLOOR], goal(300, -8), {"id": "key", "radius": 1, "layer": "key"})
    world.remove("key")
    for each in world, World.from_snapshot(world.snapshot()):
        assert list(each.reach(targets=["goal", "key", "coin"], avoid=["hazard", "water"]).reached) == ["goal"]


def test_live_queries_and_until_take_any_name():
    world = grid(SPIKES)
    assert world.query({"type": "nearest", "position": (0, 0), "mask": "later"}) == [[]]
    assert world.step(5, until="later").tick == 5


@pytest.mark.parametrize(("speed", "reached"), [(30, []), (4, ["goal"])], ids=["too quick", "slow"])
def test_no_way_leads_through_a_press_that_would_crush_the_player(speed, reached):
    press = {"movability": "immovable", "size": (96, 16), "position": (32, 4)}
    press["path"] = {"points": [(32, 24)], "speed": speed}
    player = {"size": (12, 12), "controller": {"speed": 120, "jump_height": 36}}
    text = "##############\n#####X########\n# P        G #\n##############"
    found = grid(text, player=player, legend={"X": {"body": press}}).reach()
    assert (list(found.reached), found.exhausted) == (reached, True)
