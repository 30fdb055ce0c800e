import pytest

from sweptbox_server.app import ROUTERS
from sweptbox_server.routes.operation import Operation

OPERATIONS = [route.operation_id for router in ROUTERS for route in router.routes if isinstance(route, Operation)]


@pytest.fixture(scope="module")
def document(server):
    return server.send("GET", "/openapi.json").json


def operations(document):
    return [
        (method, path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]


def test_everything_is_described(document):
    described = [operation for *_, operation in operations(document)]
    assert all(
        path.startswith(("/v1/worlds", "/v1/step", "/v1/envs", "/v1/levels", "/health")) for path in document["paths"]
    )
    assert {operation["operationId"] for operation in described} == {*OPERATIONS, "health"}
    for operation in described:
        assert operation["summary"], operation["operationId"]
        assert operation["description"], operation["operationId"]
        assert all(parameter["description"] for parameter in operation.get("parameters", []))


def test_no_query_parameter_is_prefilled(document):
    parameters = [
        parameter
        for *_, operation in operations(document)
        for parameter in operation["parameters"]
        if parameter["in"] == "query"
    ]
    assert {"tile_size", "tile_shapes", "solid_layers", "select", "index"} <= {
        parameter["name"] for parameter in parameters
    }
    assert not [parameter["name"] for parameter in parameters if "default" in parameter["schema"]]


def example_payload(operation):
    return operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("example")


@pytest.mark.parametrize("accept", ["application/json", "application/msgpack"])
@pytest.mark.parametrize("tag", ["worlds", "envs", "levels"])
def test_every_operation_works_on_the_example_of_its_tag(server, document, tag, accept):
    """So every operation gives a reply in each encoding, which the tests' server checks against its model."""
    root = f"/v1/{tag}"
    creation = document["paths"][root].get("post")
    for method, path, operation in operations(document):
        if not path.startswith(root):
            continue
        server.send("DELETE", f"{root}/demo")  # The manual's curl calls leave one on the shared server, too.
        if creation and operation is not creation:
            assert server.send("POST", root, example_payload(creation)).status == 201
        if path.endswith(("/replay", "/seek")):
            server.send("POST", f"{root}/demo/record")
            server.send("PUT", f"{root}/demo/replay", server.send("GET", f"{root}/demo/replay").content)
        for parameter in operation["parameters"]:
            if parameter["in"] == "path":
                (shown,) = parameter["examples"].values()
                path = path.replace("{" + parameter["name"] + "}", shown["value"])
        body = example_payload(operation)
        if body is None and method == "put":
            body = server.send("GET", path).content
        assert (body is None) == ("requestBody" not in operation)
        reply = server.send(method.upper(), path, body, {"Accept": accept})
        assert str(reply.status) == next(iter(operation["responses"])), (path, reply.content)
    server.send("DELETE", f"{root}/demo")
