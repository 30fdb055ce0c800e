import numpy as np

from sweptbox.definitions.environments import TERMS
from sweptbox.tasks.environments import Environments
from sweptbox.tasks.options import read_options
from sweptbox.tasks.trees import named_leaves

ACTION_COUNTS = {"Platformer-v0": 12, "Push-v0": 9}
TASKS = list(ACTION_COUNTS)
WAIT = 0
LEFT = 1
RIGHT = 2
JUMP = 3
BOOST = 6
DROP = 9
FEW = {"difficulty": "medium", "count": 5}
# A lift, a crate, a moving hazard, a ramp, coins and a ball on a button, so that every stage of a tick has work.
BUSY = {
    "source": "#            #\n#            #\n#    o       #\n#   ==     o #\n# P o   /#  G#\n##########^###\n",
    "player": {"controller": {"boosts": 1}},
    "bodies": [
        {
            "size": [24, 4],
            "position": [70, 70],
            "movability": "immovable",
            "path": {"points": [[110, 30]], "speed": 50},
        },
        {"size": [10, 10], "position": [22, 40], "movability": "lightweight", "layer": "ball", "events": True},
        {"size": [6, 6], "position": [180, 20], "layer": "button", "trigger": True},
        {"radius": 3, "position": [150, 8], "layer": "hazard", "mask": "player", "trigger": True, "velocity": [-9, 0]},
        {"size": [30, 30], "position": [50, 60], "layer": "zone", "trigger": True},
    ],
}


def make(levels=FEW, threads=1, **options):
    batch = Environments(read_options(levels=levels, **options), threads)
    batch.reset(range(len(batch)))
    return batch


def flat(row, **level):
    """One row of a platformer, on a floor and with room to jump."""
    return {"source": ".\n" * 8 + row + "\n" + "#" * len(row), **level}


def random_actions(task, steps, count, seed=0):
    """Each is held for a while, so that players get somewhere."""
    return np.random.default_rng(seed).integers(ACTION_COUNTS[task], size=(steps // 4, count)).repeat(4, axis=0)


def bytes_of(outcome):
    return [array.tobytes() for _, array in named_leaves(outcome.present())]


def play(batch, actions):
    """The bytes of everything that the steps give."""
    return [bytes_of(batch.step(row)) for row in actions]


def hold(batch, action, most=300):
    """The last outcome of one environment's episode, and the sums of its terms."""
    total = np.zeros(len(TERMS))
    for _ in range(most):
        outcome = batch.step([action])
        total += outcome.terms[0]
        if outcome.terminated[0] or outcome.truncated[0]:
            break
    return outcome, dict(zip(TERMS, total.tolist(), strict=True))


def assert_same(ours, theirs):
    if isinstance(theirs, dict | tuple | list):
        assert type(ours) is type(theirs)
        assert len(ours) == len(theirs)
        for key in theirs if isinstance(theirs, dict) else range(len(theirs)):
            assert_same(ours[key], theirs[key])
    elif getattr(theirs, "dtype", None) == np.dtype(object):
        assert_same(tuple(ours), tuple(theirs))
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def play_parallel(env, steps, seed=None):
    """All that a PettingZoo environment gives under fixed random actions. With a seed, it is reset first."""
    given = [] if seed is None else [env.reset(seed=seed)]
    for number, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(number)
    for _ in range(steps):
        if not env.agents:
            given.append(env.reset())
        given.append((env.step({agent: env.action_space(agent).sample() for agent in env.agents}), env.state()))
    return given
