"""Two armed seekers with vision cones hunt three hiders among crates. A hider that is hit starts again elsewhere."""

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

from sweptbox import World
from sweptbox_gym import Task, parallel_env

SEEKERS = ("seeker_0", "seeker_1")
HIDERS = ("hider_0", "hider_1", "hider_2")
SHOTS = ("shot_0", "shot_1")
CRATES = ("crate_0", "crate_1", "crate_2", "crate_3")
SIZE = 200  # of the arena
WALLS = [(-8, -8, 216, 8), (-8, 200, 216, 8), (-8, 0, 8, 200), (200, 0, 8, 200), (60, 40, 8, 70), (132, 90, 8, 70)]
HIDEOUTS = np.array([(25, 25), (175, 25), (25, 175), (175, 175)])
MOVES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])
CONE = np.column_stack([np.ones(16), np.linspace(-1, 1, 16)])  # rays over 90 degrees, about +x
RELOAD_STEPS = 8


class HideAndSeek(Task):
    agents = {"seekers": SEEKERS, "hiders": HIDERS}
    action_space = {"seekers": MultiDiscrete([5, 3, 2]), "hiders": Discrete(5)}  # a move, a turn and a shot; a move
    observation_space = {
        "seekers": Dict(own=Box(-1, 1, (4,)), distances=Box(0, 1, (16,)), hiders=MultiBinary(16)),
        "hiders": Box(-1, 1, (6,)),
    }
    state_space = Box(0, 1, (9, 2))  # where every agent and crate is, for a central critic
    ticks_per_step = 2
    max_episode_steps = 200

    def worlds(self):
        world = World(gravity=(0, 0), dt=0.05)
        world.load_level({"solids": [{"rect": wall} for wall in WALLS]})
        runner = {"radius": 5, "controller": {"speed": 60}}
        shot = {"radius": 1, "trigger": True, "once": True, "movability": "movable", "active": False}
        crate = {"size": (16, 16), "layer": "crate", "movability": "lightweight", "damping": 0.9}
        for number, id in enumerate(SEEKERS):
            world.add(runner | {"id": id, "layer": "seeker", "position": (92 + 16 * number, 100)})
        world.add(*(runner | {"id": id, "layer": "hider", "position": HIDEOUTS[0]} for id in HIDERS))
        world.add(*(shot | {"id": id, "layer": "shot", "mask": ["level", "crate", "hider"]} for id in SHOTS))
        world.add(*(crate | {"id": id, "position": (100, 25 + 50 * number)} for number, id in enumerate(CRATES)))
        return [world]

    def prepare(self, batch):
        self.headings = np.zeros((len(batch), 2))  # in degrees
        self.reloading = np.zeros((len(batch), 2), int)  # steps left

    def reset(self, batch, where, random):
        self.headings[where] = random.uniform(0, 360, self.headings.shape)[where]
        self.reloading[where] = 0
        self.respawn(batch, where)

    def respawn(self, batch, where):
        hideouts = self.random.choice(HIDEOUTS, (len(batch), 3))
        batch.spawn(HIDERS, where=where, position=hideouts + self.random.uniform(-15, 15, hideouts.shape))

    def facing(self):
        return np.dstack([np.cos(np.radians(self.headings)), np.sin(np.radians(self.headings))])

    def act(self, batch, actions):
        moves, turns, shots = np.moveaxis(actions["seekers"], 2, 0)
        self.headings += 20 * (turns - 1)
        fires = (shots == 1) & (self.reloading == 0)
        self.reloading = np.where(fires, RELOAD_STEPS, np.maximum(self.reloading - 1, 0))
        batch.spawn(SHOTS, where=fires, position=batch.get(SEEKERS), velocity=400 * self.facing())
        return {"move": MOVES[np.hstack([moves, actions["hiders"]])]}

    def judge(self, batch, events):
        hits = batch.touched(events, SHOTS, "hider")
        is_hit = batch.touched(events, HIDERS, "shot")
        self.respawn(batch, is_hit)
        return np.hstack([1.0 * hits, -1.0 * is_hit]), np.zeros(len(batch), bool)

    def observe(self, batch):
        seekers = batch.get(SEEKERS) / SIZE
        hiders = batch.get(HIDERS) / SIZE
        cone = batch.cast_rays(SEEKERS, CONE, 120, mask=["level", "crate", "hider"], angle=self.headings)
        own = np.dstack([seekers, self.facing()])
        in_sight = batch.sees(HIDERS, SEEKERS, mask=["level", "crate"])
        to_seekers = (seekers[:, None] - hiders[:, :, None]) * in_sight[..., None]
        return {
            "seekers": {"own": own, "distances": cone.fraction.clip(0, 1), "hiders": cone.on("hider")},
            "hiders": np.dstack([hiders, to_seekers.reshape(len(batch), 3, 4)]),
        }

    def action_mask(self, batch):
        seekers = np.ones((len(batch), 2, 5 + 3 + 2), bool)
        seekers[..., -1] = self.reloading == 0
        return {"seekers": seekers, "hiders": np.ones((len(batch), 3, 5), bool)}

    def state(self, batch):
        return batch.get(SEEKERS + HIDERS + CRATES) / SIZE


if __name__ == "__main__":
    env = parallel_env(HideAndSeek(), num_worlds=256)
    env.reset(seed=0)
    steps = [env.step({id: env.action_space(id).sample() for id in env.agents}) for _ in range(200)]
    print(f"a random seeker hits {sum(step[1]['seeker_0'] for step in steps).mean():.1f} hiders in an episode")
