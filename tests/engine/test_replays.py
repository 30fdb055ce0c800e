"""Recording a world, and playing that again."""

import pickle
from pathlib import Path

import pytest

from matches import RIGHT, make_every_change, rewritten, room, short_match, with_other_physics
from scenes import busy_world, for_random_scenes, random_place
from sweptbox import (
    Body,
    Conflict,
    InvalidInput,
    InvalidSnapshot,
    LimitExceeded,
    Limits,
    Replay,
    TooLarge,
    World,
)
from sweptbox.definitions.steps import Step
from sweptbox.storage.envelope import REPLAY


@pytest.mark.parametrize("timestep", ["fixed", "semi-fixed"])
def test_a_replay_holds_every_kind_of_change(timestep):
    world = room(timestep=timestep)
    states = make_every_change(world)
    replay = Replay(world.replay())
    assert len(replay) == len(states) and replay.same_physics
    assert list(replay) == states == list(replay)
    assert replay.world.hash() == world.hash() and replay.world.bodies() == world.bodies()


@for_random_scenes
def test_any_scene_replays(random):
    world = busy_world(random)
    dimensions = world.settings.dimensions
    world.step(random.randrange(9))
    world.record()
    states = []
    for _ in range(15):
        added = [{"radius": 3, "position": random_place(random, dimensions)}] * random.randrange(2)
        states.append(world.step(random.randrange(5), add=added, remove=random.sample(world.ids, len(world) > 3)))
    assert list(Replay(world.replay())) == states


class Pet(Body):
    name: str = ""


def test_a_body_of_a_subclass_is_recorded_as_a_body():
    world = room()
    world.add(Pet(id="pet", radius=2, name="x"))
    state = world.step(add=[Pet(radius=3, name="y")])
    assert list(Replay(world.replay())) == [state]


def test_refusals_and_questions_leave_no_trace():
    world = room()
    before = world.replay()
    for call in (
        lambda: world.step(inputs={"nobody": {}}),
        lambda: world.add({"radius": 1, "id": "player"}),
        lambda: world.update("player", position=(1, 2, 3)),
        lambda: world.update("player", position=iter((1, 2))),
        lambda: world.restore(b"junk"),
    ):
        with pytest.raises((InvalidInput, Conflict)):
            call()
    world.rollout([[{"ticks": 9, "inputs": RIGHT}]])
    world.query({"type": "point", "position": (0, 0)})
    assert world.replay() == before


def test_record_starts_afresh_and_stop_throws_away():
    world = room()
    world.step(5)
    world.record()
    world.step(2)
    assert [state.tick for state in Replay(world.replay())] == [7]
    world.stop_recording()
    with pytest.raises(Conflict, match="not recording; call `record`"):
        world.replay()


@pytest.mark.parametrize(
    "copy",
    [World.clone, lambda world: World.from_snapshot(world.snapshot()), lambda world: pickle.loads(pickle.dumps(world))],
    ids=["clone", "snapshot", "pickle"],
)
def test_a_copy_goes_on_with_a_recording_of_its_own(copy):
    world = room()
    states = [world.step(inputs=RIGHT) for _ in range(1500)]  # several blocks
    twin = copy(world)
    ends = world.step(2), twin.step(7)
    for each, end in zip((world, twin), ends, strict=True):
        assert list(Replay(each.replay())) == [*states, end]


def test_a_world_that_is_not_recording_takes_over_that_of_a_snapshot():
    world = room()
    state = world.step(3)
    other = World()
    other.restore(world.snapshot())
    assert list(Replay(other.replay())) == [state]


def test_restoring_again_and_again_does_not_nest_recordings():
    world = room()
    for _ in range(20):
        world.restore(world.snapshot())
    assert world.recording.nbytes < 30 * len(room().snapshot())


@pytest.mark.parametrize("length", [{"ticks": 50}, {"elapsed": 0.84}])
@pytest.mark.parametrize("timestep", ["fixed", "semi-fixed"])
def test_a_cancelled_step_is_recorded_as_far_as_it_ran(length, timestep):
    world = room(timestep=timestep)
    world.step(elapsed=0.02)
    job = world.begin_step(Step(inputs=RIGHT, **length))
    job.advance(7)
    job.cancel()
    assert job.advance(1) and job.cancelled
    states = [job.result(), world.step(elapsed=0.03)]
    assert list(Replay(world.replay()))[1:] == states


def test_a_step_that_a_limit_ended_replays_under_other_limits():
    world = room(limits=Limits(max_results=1))
    state = world.step(99, inputs=RIGHT)
    assert state.stopped == "events"
    assert [played.tick for played in Replay(world.replay())] == [state.tick]


def test_an_interrupted_step_leaves_a_replay_that_runs(monkeypatch):
    world = room()
    monkeypatch.setattr("sweptbox.world.BODY_TICKS_PER_SLICE", 0)
    advance = type(world.begin_step(Step())).advance

    def interrupted(job, budget):
        advance(job, 5)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("sweptbox.storage.recordings.RecordedStep.advance", interrupted)
        world.step(99, inputs=RIGHT)
    state = world.step()
    assert state.tick == 6 and list(Replay(world.replay())) == [state]


@pytest.mark.parametrize(
    ("old", "new", "played", "message"),
    [
        (b"0.25", b"0.2500001", [10], "at tick 13: after step 2, the moving bodies"),
        (b'"ticks":3', b'"ticks":2', [10], "at tick 12: step 2 was recorded as ending at tick 13"),
        (b'"remove":["goal"]', b'"remove":["ghost"]', [10, 13], "at tick 13: a recorded step is refused .*'ghost'"),
        (b'"radius":77', b'"radius":78', [10, 13, 17], "at tick 17: it ends with another hash$"),
    ],
)
def test_the_first_difference_is_named_by_its_tick(old, new, played, message):
    ticks = []
    with pytest.raises(Conflict, match=message):
        for state in Replay(rewritten(short_match(), old, new)):
            ticks.append(state.tick)
    assert ticks == played


def test_a_replay_says_when_other_physics_recorded_it():
    data = with_other_physics(short_match())
    replay = Replay(data)
    assert not replay.same_physics and "other physics" in repr(replay) and len(list(replay)) == 3
    with pytest.raises(Conflict, match=r"at tick 13.*recorded by other physics"):
        list(Replay(rewritten(data, b"0.25", b"0.5")))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a Sweptbox replay"),
        (
            lambda data: room().snapshot(),
            "this is a Sweptbox snapshot, and not a Sweptbox replay; send the bytes that `replay` gave",
        ),
        (lambda data: data[:-1], "damaged or cut short"),
        (lambda data: data[:8] + b"\2" + data[9:], "format 2.*upgrade"),
        (lambda data: REPLAY.wrap(b""), "empty"),
        (lambda data: REPLAY.wrap(b"{}\n"), "physics"),
        (lambda data: rewritten(data, b'"start_size":', b'"start_size":99'), "sizes"),
        (lambda data: rewritten(data, b"SWEPTBOX", b"SWEPTBOY"), "not a Sweptbox snapshot"),
        (lambda data: rewritten(data, b"0.25", b"1e99"), r"change 2 of the replay is damaged: inputs.player.move"),
        (lambda data: rewritten(data, b'["add"', b'["snapshot"'), "change 4"),
        (lambda data: rewritten(data, b'["add"', b'["remove"'), "change 4"),
        (lambda data: rewritten(data, b'"radius":77', b'"radius":-7'), "change 4.*radius"),
        (lambda data: rewritten(data, b'[["step"', b'[[step"'), "change 1"),
    ],
)
def test_a_damaged_replay_is_refused_before_it_plays(damage, message):
    with pytest.raises(InvalidSnapshot, match=message):
        Replay(damage(short_match()))


def test_a_full_recording_refuses_changes_and_loses_nothing():
    limits = Limits(max_replay_bytes=50_000)
    world = room(limits=limits)
    with pytest.raises(LimitExceeded, match=r"max_replay_bytes of 50,000; fetch its replay"):
        for _ in range(9999):
            world.step(inputs=RIGHT)
    replay = Replay(world.replay(), limits)
    assert len(list(replay)) == world.tick > 100 and replay.world.hash() == world.hash()
    with pytest.raises(TooLarge, match="max_replay_bytes"):
        Replay(world.replay(), Limits(max_replay_bytes=40_000))
    world.record()
    world.step()


def test_the_stored_replay_and_the_stored_recording_play():
    """If other physics makes these differ, the files stay as they are, and only their opening can be checked."""
    folder = Path(__file__).parent
    replay = Replay(folder / "format_1.replay")
    ticks = [state.tick for state in replay]
    assert ticks[:8] == [1, 7, 16, 16, 36, 21, 12, 4] and ticks[8:] == list(range(5, 1005))
    world = World.from_snapshot((folder / "format_4.snapshot").read_bytes())
    world.step()
    assert [state.tick for state in Replay(world.replay())] == [*ticks, 1005]
