"""Example payloads for the OpenAPI document. They work on the world "demo", in the order of the document."""

GRID = "##########\n#        #\n#        #\n#     o  #\n# P     G#\n##########\n"

WORLD = {"id": "demo", "gravity": [0, 2400], "level": {"source": GRID}}
STEP = {"ticks": 30, "inputs": {"player": {"move": [1, 0], "jump": True}}}
QUERIES = {"queries": [{"type": "ray", "from": [40, 40], "to": [40, 400], "mask": "level"}]}
ROLLOUT = {
    "plans": [[{"ticks": 20, "inputs": {"player": {"move": [direction, 0]}}}] for direction in (-1, 1)],
    "until": ["goal"],
}
LEVEL = {"source": GRID}
BODY = {"radius": 4, "position": [80, 30], "velocity": [120, 0], "response": "bounce"}
LEVEL_EDIT = {"erase": [[32, 64, 16, 16]], "fill": [{"rect": [64, 48, 32, 16]}]}
CHANGES = {"position": [40, 40], "controller": {"boosts": 2}}
ENVIRONMENTS = {"id": "demo", "task": "Platformer-v0", "num_envs": 2, "levels": {"difficulty": "easy", "count": 10}}
QUEST = {"body": "player", "targets": ["goal", "coin"], "avoid": ["hazard"], "max_states": 10_000}
