"""A refusal takes no more memory than a small multiple of the request, whichever list or map of it is long."""

import asyncio
import json
import sys
import tracemalloc
from pathlib import Path

import msgpack
import pytest
from websockets.sync.client import connect

from servers import refused, serving
from sweptbox.errors import InvalidInput
from sweptbox_client.wire.codec import JSON, MESSAGEPACK, decode, encode
from sweptbox_server.app import ROUTERS
from sweptbox_server.hosting.host import Host
from sweptbox_server.hosting.scheduler import Cost
from sweptbox_server.options import ServerOptions
from sweptbox_server.routes.operation import Operation
from sweptbox_server.routes.payloads import decode_message
from sweptbox_server.routes.service import Service

pytestmark = pytest.mark.slow

COUNT = 5000
MULTIPLE = 30  # Python's own objects for `[[], [], ...]` take 20 times its text.
OPERATIONS = {route.unique_id: route for router in ROUTERS for route in router.routes if isinstance(route, Operation)}


def long_values(schema, definitions, seen):
    """For each list and object in a JSON schema, values that are long and wrong there, each inside its parents."""
    if reference := schema.get("$ref"):
        if reference not in seen:
            seen.add(reference)
            yield from long_values(definitions[reference.rpartition("/")[2]], definitions, seen)
        return
    for member in schema.get("anyOf", []) + schema.get("oneOf", []):
        yield from long_values(member, definitions, seen)
    if schema.get("type") == "array":
        yield from ([item] * COUNT for item in ([], [None], None))  # Numbers and texts are often right.
        yield from ([value] for value in long_values(schema.get("items", {}), definitions, seen))
    if schema.get("type") == "object":
        tag = {"type": const} if (const := schema.get("properties", {}).get("type", {}).get("const")) else {}
        yield tag | {f"key_{number}": [] for number in range(COUNT)}
        values = [*schema.get("patternProperties", {}).values(), schema.get("additionalProperties")]
        for name, part in [
            *schema.get("properties", {}).items(),
            *(("a", value) for value in values if isinstance(value, dict)),
        ]:
            yield from (tag | {name: value} for value in long_values(part, definitions, seen))


def cost(operation, payload, cost, encoding=JSON):
    """The most memory that reading a message takes, in multiples of its size, and the refusal if there is one."""
    error = None
    options = ServerOptions(max_edits=COUNT, max_ticks=10 * COUNT)
    service = Service(Host(options), options.limits)
    runner = asyncio.Runner()
    runner.run(service.runner.scheduler.run_setup(cost, int))  # starts the loop and the thread
    tracemalloc.start()
    try:
        arguments = runner.run(operation.validate_message(decode_message(payload, encoding), cost, service))
        for step in getattr(arguments.get("fields"), "worlds", {}).values():
            error = str(step) if isinstance(step, InvalidInput) else error
    except InvalidInput as refusal:
        error = str(refusal)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        service.runner.scheduler.close()
        runner.close()
    return peak / len(payload), error


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_list_and_map_of_every_operation(name):
    schema = OPERATIONS[name].request_model.model_json_schema()
    for value in long_values(schema, schema.get("$defs", {}), set()):
        payload = encode(value, JSON)
        multiple, error = cost(OPERATIONS[name], payload, Cost.ORDINARY)
        assert multiple < MULTIPLE and len(error or "") < 3000, payload[:200]


@pytest.mark.parametrize("encoding", [JSON, MESSAGEPACK])
@pytest.mark.parametrize(
    ("name", "fields", "named"),
    [
        ("worlds.add", {"bodies": [{"radius": 1}] * 30_000 + [{"radius": 0}]}, "bodies[30000].radius"),
        ("worlds.step", {"add": [{"radius": 1}] * 30_000}, "max_edits"),
        ("steps.step", {"worlds": {"a": {}, "b": {"add": [{"radius": 1}] * 30_000}}}, "max_edits"),
        ("steps.step", {"worlds": {"a": {"inputs": {f"body_{n}": {} for n in range(50_000)} | {"z": 1}}}}, "inputs.z"),
        ("worlds.rollout", {"plans": [[{}] * 300_000]}, "max_ticks"),
        ("worlds.rollout", {"plans": [[{"ticks": 1}] * 99] * 400 + [[{"ticks": -1}]]}, "plans[400][0].ticks"),
        ("worlds.create_world", {"level": {"bodies": [{"radius": 1}] * 30_000 + [{}]}}, "level.bodies[30000]"),
        ("worlds.create_world", {"bodies": [{"radius": 1}] * 30_000, "dt": 0}, "dt"),
        ("envs.create_environments", {"levels": [{"bodies": [{"radius": 1}] * 30_000}, 0]}, "levels[1]"),
        ("worlds.query", {"queries": [[]] * 300_000}, "max_queries"),
        ("envs.step", {"actions": {"a": {"b": ["left"] * 100_000}}}, "actions.a.b[0]"),
    ],
)
def test_good_items_beside_a_fault_are_not_kept(name, fields, named, encoding):
    multiple, error = cost(OPERATIONS[name], encode(fields, encoding), Cost.BULKY, encoding)
    assert named in error and multiple < MULTIPLE


def test_messagepack_that_is_all_brackets_is_refused_and_a_list_of_points_is_not():
    with pytest.raises(InvalidInput, match="lists within lists"):
        decode_message(encode([[[[0]]]] * 100_000, MESSAGEPACK), MESSAGEPACK)
    points = encode({"polygon": [[1, 2]] * 200_000, "empty": [[], {}]}, MESSAGEPACK)
    assert decode_message(points, MESSAGEPACK) == decode(points, MESSAGEPACK)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's peak memory")
def test_a_server_refuses_megabytes_of_numbers_in_little_memory():
    def peak():
        return int(Path(f"/proc/{server.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024

    numbers = [0] * 1_000_000
    with serving() as server:
        server.send("POST", "/v1/worlds", {"id": "a", "bodies": [{"id": "b", "radius": 1}]})
        before = peak()
        for method, route, fields in [
            ("POST", "/bodies", numbers),
            ("POST", "/step", {"update": {"b": {"mask": numbers}}}),
            ("PATCH", "/bodies/b", {"path": {"points": numbers}}),
            ("POST", "/load-level", {"solids": numbers}),
            ("POST", "/load-level", {"source": "P", "player": {"ignore": numbers, "velocity": numbers}}),
            ("GET", "", {"select": numbers}),
        ]:
            refused(server.send(method, "/v1/worlds/a" + route, fields), 422)
        with connect(server.url.replace("http", "ws") + "/v1/worlds/a/socket", proxy=None) as socket:
            socket.send(json.dumps({"op": "query", "queries": numbers}))
            socket.send(msgpack.packb({"op": "add", "bodies": [[]] * len(numbers)}))
            assert (
                json.loads(socket.recv())["error"]["status"] == msgpack.unpackb(socket.recv())["error"]["status"] == 422
            )
        assert peak() - before < MULTIPLE * len(json.dumps(numbers))
