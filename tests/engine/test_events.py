"""Triggers and events."""

import numpy as np
import pytest

from scenes import GROUND, ball, box, events, make, near
from sweptbox import World
from sweptbox.definitions.limits import Limits
from sweptbox.errors import LimitExceeded

BULLET = {"trigger": True, "movability": "movable", "once": True, "gravity_scale": 0, "velocity": [6000, 0]}


def test_events_come_in_the_order_that_they_happened(solver):
    gates = [box(name, left, 0, 2, 8, trigger=True) for name, left in (("far", 60), ("close", 20))]
    state = make(
        *gates,
        box("a", 0, 0, 4, 4, velocity=[6000, 0], events=True, mask="level"),
        solids=[[90, 0, 9, 9]],
        solver=solver,
    ).step()
    assert [event[:2] for event in events(state)] == [
        ("enter", "close"),
        ("exit", "close"),
        ("enter", "far"),
        ("exit", "far"),
        ("hit", "a"),
    ]


def test_a_trigger_sees_a_bounce_in_and_out(solver):
    bouncer = box("a", 0, 0, 4, 4, velocity=[3000, 0], response="bounce")
    state = make(box("t", 26, 0, 2, 8, trigger=True), bouncer, solids=[[30, 0, 9, 9]], solver=solver).step()
    assert events(state) == [("enter", "t", "a"), ("exit", "t", "a")]


def test_touching_a_trigger_is_not_entering_it(solver):
    world = make(
        box("t", 0, 0, 99, 8, trigger=True),
        box("a", 0, -8, 8, 8, velocity=[60, 0]),
        solids=[GROUND],
        g=2400,
        solver=solver,
    )
    assert not world.step(30).events


def test_standing_on_a_crate_does_not_dip_into_a_trigger_beside_it(solver):
    bodies = box("t", 16, -16, 16, 16, trigger=True), box("crate", 0, -16, 16, 16), box("a", 8, -32, 16, 16)
    assert not make(*bodies, solids=[GROUND], g=2400, solver=solver).step(30).events


def test_a_bullet_reports_its_first_victim_only(solver):
    world = make(
        ball("far", [60, 0], 4),
        ball("close", [30, 0], 4),
        ball("shot", [0, 0], 1, **BULLET),
        solids=[[80, -9, 9, 18]],
        solver=solver,
    )
    state = world.step(3)
    assert events(state) == [("enter", "shot", "close"), ("exit", "shot", "close")] and list(state.bodies) == [
        "far",
        "close",
    ]


def test_a_bullet_that_ends_a_tick_exactly_at_a_wall_hits_it(solver):
    state = make(ball("shot", [0, 0], 1, **BULLET), solids=[[101, -9, 9, 18]], solver=solver).step(3)
    assert events(state) == [("hit", "shot", None)] and not state.bodies


def test_bodies_that_cross_the_same_place_at_different_times_do_not_meet():
    for start, count in (-50, 2), (-95, 0):
        world = make(ball("shot", [-50, 0], 1, **BULLET), ball("a", [0, start], 1, velocity=[0, 6000]))
        assert len(world.step().events) == count


def test_a_moving_trigger_finds_a_still_body():
    world = make(box("laser", 0, 0, 1, 99, trigger=True, velocity=[6000, 0]), ball("a", [50, 9], 1))
    assert events(world.step()) == [("enter", "laser", "a"), ("exit", "laser", "a")]


def test_landing_is_one_hit_and_sliding_on_is_none(solver):
    floor = [box(f"f{number}", 16 * number, 0, 16, 16, movability="immovable") for number in range(9)]
    state = make(box("a", 0, -9, 8, 8, velocity=[120, 0], events=True), *floor, g=2400, solver=solver).step(50)
    assert [(event.type, event.other, event.normal) for event in state.events] == [("hit", "f0", (0, -1))]


def test_a_brick_is_told_of_the_ball_that_breaks_it(solver):
    brick = box("brick", 10, -9, 9, 18, movability="immovable", once=True)
    state = make(brick, ball("a", [0, 0], 1, velocity=[600, 0], response="bounce"), solver=solver).step(2)
    assert [(event.body, event.normal) for event in state.events] == [("brick", (1, 0))]
    assert list(state.bodies) == ["a"] and state.bodies["a"].velocity == near([-600, 0])


def test_a_new_body_does_not_inherit_the_overlaps_of_a_removed_one():
    world = make(box("t", 0, 0, 16, 16, trigger=True), ball("a", [8, 8], 1))
    world.step()
    world.remove("a")
    world.add(ball("b", [8, 8], 1))
    assert events(world.step()) == [("exit", "t", "a"), ("enter", "t", "b")]


def test_until_stops_on_the_tick_and_not_for_an_exit():
    world = make(box("t", 28, 0, 16, 16, trigger=True, layer="goal"), box("a", 0, 0, 16, 16, velocity=[300, 0]))
    assert [(state.tick, state.stopped) for state in (world.step(20, until=["goal", "unused"]) for _ in range(2))] == [
        (3, "until"),
        (23, None),
    ]


def test_no_event_is_dropped_when_the_buffers_grow():
    world = make(*(ball(None, [0, 0], 9, trigger=True, mask="dust") for _ in range(30)), g=600)
    world.add_many({"radius": 1, "layer": "dust", "mask": []}, np.zeros((100, 2)))
    state = world.step(60)
    assert len(set(events(state, "enter"))) == len(set(events(state, "exit"))) == len(state.events) / 2 == 3000
    assert world.positions[-1] == near([0, 300])


def test_a_step_ends_when_it_reaches_the_limit_on_events():
    world = World(Limits(max_results=5), gravity=(0, 0))
    world.load_level(
        solids=[{"rect": [left, -9, 1, 18]} for left in (-7, 6)],
        bodies=[ball("a", [0, 0], 1, velocity=[600, 0], response="bounce", events=True)],
    )
    state = world.step(100)
    assert (state.tick, len(state.events), state.stopped) == (5, 5, "events")


def test_a_tick_with_far_too_many_events_is_refused_whole():
    world = World(Limits(max_results=5))
    world.add(ball("a", [0, 0], 1, controller={}))
    world.add_many({"radius": 1, "trigger": True, "movability": "movable"}, np.zeros((700, 2)))
    before = world.hash()
    with pytest.raises(LimitExceeded, match="masks"):
        world.step(inputs={"a": {"move": [1, 0]}})
    assert world.hash() == before


def test_one_bullet_destroys_one_target(solver):
    targets = [ball(name, [x, 0], 4, once=True) for name, x in (("far", 60), ("close", 30))]
    state = make(*targets, ball("shot", [0, 0], 1, **BULLET), solver=solver).step(3)
    assert list(state.bodies) == ["far"] and len(events(state, "enter")) == len(events(state, "exit")) == 2


def test_sliding_down_a_steep_slope_is_one_hit(solver):
    cliff = {"polygon": [[0, 0], [400, 800], [0, 800]]}
    state = make(box("a", 20, 0, 8, 8, events=True), solids=[cliff], g=2400, solver=solver).step(30)
    assert events(state) == [("hit", "a", None)] and state.bodies["a"].on_wall


def test_a_body_that_becomes_a_trigger_starts_to_report():
    world = make(ball("t", [0, 0], 4), ball("a", [0, 0], 1))
    world.update("t", trigger=True)
    assert events(world.step()) == [("enter", "t", "a")]
