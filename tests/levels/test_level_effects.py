"""Doors, buttons, portals and springs that a legend builds from an editor's fields."""

import pytest

from levels.level_samples import entity, entity_layer, ldtk, object_layer, tmx
from levels.level_tools import bodies, loaded, warned
from levels.test_fields import MARKER, WALLS, reference, thing, things, typed
from sweptbox import World
from sweptbox.errors import InvalidLevel

DOOR = {"body": {"layer": "door", "movability": "immovable"}}
BUTTON = {"body": {"trigger": True, "on_enter": {"$from:targets": {"active": False}}}}
PORTAL = {"body": {"id": "portal", "trigger": True, "on_enter": {"$other": {"position": {"from": "to"}}}}}
BALL = {"id": "ball", "radius": 2, "position": (8, 4), "gravity_scale": 0}


def opened(text):
    """Where the doors are that open when a ball touches the button."""
    world = World()
    world.load_level(text, legend={"Door": DOOR, "Button": BUTTON}, bodies=[BALL])
    world.step(2)
    return [body.position[0] for body in world.bodies().values() if not body.active]


def test_a_button_opens_only_the_doors_that_it_refers_to():
    doors = [entity("Door", 40 + 32 * number, 16) | {"iid": iid} for number, iid in enumerate("abc")]
    for targets, places in ("a", [40]), ("ca", [40, 104]), ("", []), ("zb", [72]):
        button = entity("Button", 8, 16, targets=list(map(reference, targets)))
        assert opened(ldtk(WALLS, entity_layer(button, *doors))) == places


@pytest.mark.parametrize(
    ("target", "places"), [(("object", 2), [40]), (("string", "red"), [72, 104]), (("string", "door"), [40, 72, 104])]
)
def test_a_target_may_be_a_reference_a_name_or_a_layer(target, places):
    named = [thing(id, "Door", x=32 * id - 32).replace("<object", '<object name="red"') for id in (3, 4)]
    assert opened(things(thing(1, "Button", typed(targets=target)), thing(2, "Door", x=32), *named)) == places


def test_a_target_that_is_no_body_is_reported_and_one_that_is_no_reference_refused():
    level = loaded(things(thing(1, "Button", typed(targets=("object", 8))), MARKER), legend={"Button": BUTTON})
    assert not level.bodies[0].on_enter and warned(level, "is no body", '"targets" of object 1')
    with pytest.raises(InvalidLevel, match=r'"targets" of object 1 .* is not a reference'):
        loaded(things(thing(1, "Button", typed(targets=("float", 0.5)))), legend={"Button": BUTTON})


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize(
    ("text", "end"),
    [
        (things(thing(1, "Portal", typed(to=("object", 8))), MARKER), (50, 6)),
        (things(thing(1, "Portal", typed(to=("object", 2))), thing(2, "goal", x=32)), (40, 4)),
        (ldtk(WALLS, entity_layer(entity("Portal", 8, 16, to={"cx": 3, "cy": 0}))), (56, 8)),
        (ldtk(WALLS, entity_layer(entity("Portal", 8, 16, to=reference("elsewhere")))), (8, 4)),
        (ldtk(WALLS, entity_layer(entity("Portal", 8, 16, to=None))), (8, 4)),
    ],
    ids=["marker", "body", "point", "another level", "unset"],
)
def test_a_portal_leads_where_its_field_says(text, end, dimensions):
    world = World(dimensions=dimensions)
    world.load_level(text, legend={"Portal": PORTAL}, bodies=[BALL])
    world.step(2)
    assert world.body("ball").position[:2] == end


def paired_portals(**more):
    text = things(thing(1, "Portal", typed(to=("object", 2))), thing(2, "Portal", typed(to=("object", 1)), x=64))
    portal = {"trigger": True, "on_enter": {"$other": {"position": {"from": "to"} | more}}}
    world = World()
    world.load_level(text, legend={"Portal": {"body": portal}}, bodies=[BALL])
    return world


def test_an_offset_lands_a_body_beside_the_other_of_two_portals():
    assert paired_portals(offset=[24, -1]).step(10).bodies["ball"].position == (96, 3)


@pytest.mark.parametrize("more", [{"offset": 24}, {"scale": 2, "offset": [24, 0]}])
def test_a_point_takes_no_scale_and_no_single_offset(more):
    with pytest.raises(InvalidLevel, match=r"takes an offset \[x, y\] and no scale"):
        paired_portals(**more)


@pytest.mark.parametrize(("gravity", "velocity"), [((0, -10, 0), (None, 900, None)), ((0, 0, -10), (None, None, 900))])
def test_a_spring_throws_upward_in_a_level_with_height(gravity, velocity):
    legend = {"s": {"body": {"trigger": True, "on_enter": {"$other": {"velocity": [None, -900]}}}}}
    level = loaded(storeys=["#", "s"], legend=legend, settings={"dimensions": 3, "gravity": gravity})
    assert level.bodies[0].on_enter["$other"].velocity == velocity


def test_an_attached_object_stays_where_it_is_drawn():
    by_property = thing(1, "Spikes", typed(trigger=("bool", "true"), parent=("object", 2)))
    text = things(by_property, thing(2, "Cart", x=32), thing(3, "Lamp", typed(on=("object", 1)), x=64))
    legend = {
        "Cart": {"body": {"id": "cart", "movability": "immovable", "velocity": (60, 0)}},
        "Lamp": {"body": {"id": "lamp", "trigger": True, "parent": {"from": "on"}}},
    }
    world = World()
    world.load_level(text, legend=legend)
    world.step(10)
    for id, parent, x in ("hazard", "cart", 18), ("lamp", "hazard", 82):
        body = world.body(id)
        assert (body.parent, body.position[0] + body.offset[0]) == (parent, pytest.approx(x))


def test_a_lifetime_or_an_effect_is_a_property_only_beside_one_that_makes_a_body():
    trigger = {"trigger": ("bool", "true")}
    effect = "{&quot;$other&quot;: {&quot;boosts&quot;: 1}}"
    level = loaded(
        things(
            thing(1, "Fuse", typed(**trigger, lifetime=("float", 2), onEnter=("string", effect))),
            thing(2, "SpikeTrap", typed(lifetime=("float", 2), parent=("object", 1), onEnter=("string", "hurt")), x=16),
            thing(3, "Zone", typed(**trigger, lifetime=("int", 0), onEnter=("string", "hurt")), x=32),
        )
    )
    fuse, trap, zone = level.bodies
    assert (fuse.lifetime, fuse.on_enter["$other"].boosts) == (2, 1)
    assert [(body.lifetime, body.parent, body.on_enter) for body in (trap, zone)] == [(None, None, None)] * 2


def test_parents_that_no_world_could_have_do_not_stop_a_level():
    pair = [thing(id, "Zone", typed(trigger=("bool", "true"), parent=("object", 3 - id))) for id in (1, 2)]
    report = World().load_level(tmx(object_layer("Things", *pair)), solid_layers=[])
    assert any("parent of these" in warning for warning in report.warnings)
    assert list(bodies(loaded(things(*pair)))) == ["trigger", "trigger_2"]


KEY = {"body": {"trigger": True, "on_enter": {"door": {"active": False}}}}


def test_an_effect_on_a_legend_s_id_is_for_all_cells_that_have_it():
    world = World()
    world.load_level(
        "kD\n D\n D", legend={"k": KEY, "D": {"body": DOOR["body"] | {"id": "door", "layer": "x"}}}, bodies=[BALL]
    )
    world.step()
    assert [id for id, body in world.bodies().items() if not body.active] == ["door", "door_2", "door_3"]


def test_too_many_such_cells_are_refused_unless_they_are_on_a_layer_of_that_name():
    legend = {"k": KEY, "D": {"body": {"id": "door"}}}
    with pytest.raises(InvalidLevel, match='65 bodies share the id "door"'):
        loaded("k" + "D" * 65, legend=legend)
    legend["D"] = {"body": {"id": "door", "layer": "door"}}
    assert list(loaded("k" + "D" * 65, legend=legend).bodies[0].on_enter) == ["door"]


def test_a_reference_to_the_first_of_several_with_one_id_is_to_that_one_alone():
    text = things(thing(1, "Button", typed(targets=("object", 2))), thing(2, "Door", x=32), thing(3, "Door", x=64))
    world = World()
    world.load_level(text, legend={"Door": {"body": {"id": "gate", "trigger": True}}, "Button": BUTTON}, bodies=[BALL])
    world.step()
    assert [body.position[0] for body in world.bodies().values() if not body.active] == [40]


ARMED = {"g": {"body": {"id": "guard"}}, "s": {"body": {"id": "spear", "trigger": True, "parent": "guard"}}}


def test_each_child_in_a_grid_goes_to_the_nearest_parent():
    spears = [body for body in loaded("gs  sg\n     s", legend=ARMED).bodies if body.parent]
    assert [(body.parent, body.offset) for body in spears] == [("guard", None), ("guard_2", None), ("guard_2", None)]


def test_the_nearest_parent_is_not_one_that_is_straight_above_on_a_far_storey():
    settings = {"dimensions": 3, "gravity": (0, 0, -10)}
    level = loaded(storeys=["gs", "#", "#", " g"], legend=ARMED, settings=settings)
    (spear,) = (body for body in level.bodies if body.parent)
    (guard,) = (body for body in level.bodies if body.id == spear.parent)
    assert guard.position[2] == spear.position[2]
