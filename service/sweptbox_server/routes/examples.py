"""An example payload for the OpenAPI document."""

ENVIRONMENTS = {"id": "demo", "task": "Platformer-v0", "num_envs": 2, "levels": {"difficulty": "easy", "count": 10}}
