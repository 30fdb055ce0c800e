"""The payloads that OpenAPI shows for worlds. `WORLD` makes the world "demo", and the others work on that."""

import base64

LEVEL = {"source": "##########\n#        #\n#        #\n#     o  #\n# P     G#\n##########\n"}
WORLD = {"id": "demo", "gravity": [0, 2400], "level": LEVEL}
FILES = {"files": {"room.txt": base64.b64encode(LEVEL["source"].encode()).decode()}}
STEP = {"ticks": 30, "inputs": {"player": {"move": [1, 0], "jump": True}}}
QUERIES = {"queries": [{"type": "ray", "from": [40, 40], "to": [40, 400], "mask": "level"}]}
RAYS = {"starts": [[40, 40], [40, 40]], "ends": [[40, 400], [60, 40]], "mask": "level"}
COPIES = {"body": {"radius": 2}, "positions": [[60, 30], [70, 30]]}
LEVEL_EDIT = {"erase": [[32, 64, 16, 16]], "fill": [{"rect": [64, 48, 32, 16]}]}
BODY = {"radius": 4, "position": [80, 30], "velocity": [120, 0], "response": "bounce"}
UPDATE = {"position": [40, 40], "controller": {"boosts": 2}}
ROLLOUT = {
    "plans": [[{"ticks": 20, "inputs": {"player": {"move": [direction, 0]}}}] for direction in (-1, 1)],
    "until": ["goal"],
}
REACH = {"body": "player", "targets": ["goal", "coin"], "avoid": ["hazard"], "max_states": 10_000}
