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


def test_every_example_works_on_the_first(server, document):
    def example(operation):
        return operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("example")

    world = example(document["paths"]["/v1/worlds"]["post"])
    server.send("DELETE", "/v1/worlds/demo")  # The manual's curl calls leave one on the shared server.
    for method, path, operation in operations(document):
        if operation["operationId"].startswith("worlds.") and "{id}" in path:
            assert server.send("POST", "/v1/worlds", world).status == 201
            named = [it for it in operation["parameters"] if it["in"] == "path"]
            path = path.format(**{it["name"]: shown["value"] for it in named for shown in it["examples"].values()})
            body = server.send("GET", path).content if method == "put" else example(operation)
            assert (body is None) == ("requestBody" not in operation)
            assert str(server.send(method.upper(), path, body).status) == next(iter(operation["responses"])), path
            server.send("DELETE", "/v1/worlds/demo")
