"""The OpenAPI document, made from the tables of operations."""

import inspect
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from sweptbox.definitions.values import Id
from sweptbox_client.codec import JSON
from sweptbox_client.replies import Problem
from sweptbox_server.hosting.calls import PROBLEM
from sweptbox_server.hosting.operations import Nothing, Operation, Table

Json = dict[str, Any]
DESCRIPTION = """Levels, moving boxes and spheres, and questions about them.

Unknown fields are refused, and a refused request changes nothing. A payload is read as JSON whatever its Content-Type,
unless that is `application/msgpack`. Each world also has a WebSocket at `/v1/worlds/{id}/socket`, which takes
`{op, ref, ...fields}` and gives `{ref, result}` or `{ref, error}`; `op` is the last part of an operation's id here.
"""
REFUSALS = {
    400: "The request cannot be read.",
    401: "The token is missing or wrong.",
    403: "The request comes from a web origin that is not allowed.",
    404: "Something named in the path does not exist.",
    409: "An id is taken, or the expected tick is not the present one.",
    413: "The upload is too large.",
    422: "The content is invalid, or over a limit.",
    429: "The server's memory budget is spent.",
    503: "The server cannot do this now; it may be unable to store the change.",
}
PATH_PARAMETERS = {
    "id": {"description": "Its id.", "example": "demo"},
    "body_id": {"description": "The id of a body.", "example": "player"},
}
FILE = {"schema": {"type": "string", "format": "binary"}}


def installed_version() -> str:
    try:
        return version("sweptbox")
    except PackageNotFoundError:
        return "unknown"


class Schemas:
    """The schemas of all the types that the operations use, with their shared parts as components."""

    def __init__(self, operations: list[Operation]) -> None:
        taken = [kind for it in operations for kind in (it.takes, it.shown) if kind is not None]
        given = [it.gives for it in operations if it.gives is not None and not isinstance(it.gives, str)]
        uses: list[tuple[Any, JsonSchemaMode]] = [(kind, "validation") for kind in (Id, *taken)]
        uses += [(kind, "serialization") for kind in (Problem, *given)]
        self._schemas, shared = TypeAdapter.json_schemas(
            [(kind, mode, TypeAdapter(kind)) for kind, mode in uses], ref_template="#/components/schemas/{model}"
        )
        self.components: Json = shared["$defs"]

    def taken(self, kind: Any) -> Json:
        return self._schemas[kind, "validation"]

    def given(self, kind: Any) -> Json:
        return self._schemas[kind, "serialization"]

    def fields(self, kind: Any) -> Json:
        return dict(self.components[self.taken(kind)["$ref"].rpartition("/")[2]]["properties"])


def document(tables: Iterable[Table]) -> Json:
    operations = [operation for table in tables for operation in table.operations.values()]
    schemas = Schemas(operations)
    paths: Json = {"/health": {"get": _health()}}
    for operation in operations:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _describe(operation, schemas)
    problem = {PROBLEM: {"schema": schemas.given(Problem)}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Sweptbox", "version": installed_version(), "description": DESCRIPTION},
        "tags": [{"name": table.name, "description": table.description} for table in tables],
        "paths": paths,
        "components": {
            "schemas": schemas.components,
            "responses": {str(status): {"description": text, "content": problem} for status, text in REFUSALS.items()},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "description": "`SWEPTBOX_TOKEN`"}},
        },
    }


def _health() -> Json:
    ready = {"type": "object", "properties": {"status": {"const": "ready"}}, "required": ["status"]}
    return {
        "operationId": "health",
        "summary": "Check the server",
        "description": "200 once the kernels are ready and the stored worlds are back. It needs no token.",
        "responses": {"200": {"description": "Ready.", "content": {JSON: {"schema": ready}}}, **_refusals([403, 503])},
    }


def _refusals(statuses: Iterable[int]) -> Json:
    return {str(status): {"$ref": f"#/components/responses/{status}"} for status in statuses}


def _describe(operation: Operation, schemas: Schemas) -> Json:
    summary, _, description = inspect.cleandoc(operation.run.__doc__ or "").partition(". ")
    described = {
        "operationId": operation.key,
        "tags": [operation.key.partition(".")[0]],
        "summary": summary,
        "description": description,
        "security": [{}, {"token": []}],
        "parameters": _parameters(operation, schemas),
        "responses": {str(operation.status): _result(operation, schemas), **_refusals(REFUSALS)},
    }
    if operation.method != "GET" and operation.takes is not Nothing:
        described["requestBody"] = _payload(operation, schemas)
    return described


def _parameters(operation: Operation, schemas: Schemas) -> list[Json]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": schemas.taken(Id), **details}
        for name, details in PATH_PARAMETERS.items()
        if f"{{{name}}}" in operation.path
    ]
    in_query = operation.takes if operation.method == "GET" else operation.shown if operation.upload else None
    for name, schema in schemas.fields(in_query).items() if in_query else ():
        if name != "source" and _is_simple(schema):
            parameters.append({"name": name, "in": "query", "description": schema["description"], "schema": schema})
    return parameters


def _is_simple(schema: Json) -> bool:
    """Whether it reads well in a query string: no objects."""
    return schema.get("type") != "object" and "$ref" not in schema.get("items", {})


def _payload(operation: Operation, schemas: Schemas) -> Json:
    content: Json = {}
    if operation.shown or not operation.upload:
        content[JSON] = {"schema": schemas.taken(operation.shown or operation.takes), "example": operation.example}
    if operation.upload:
        content["application/octet-stream"] = FILE
    required = operation.upload or any(field.is_required() for field in operation.takes.model_fields.values())
    return {"required": required, "content": content}


def _result(operation: Operation, schemas: Schemas) -> Json:
    if operation.gives is None:
        return {"description": "Done."}
    if isinstance(operation.gives, str):
        return {"description": "The file.", "content": {operation.gives: FILE}}
    description = inspect.cleandoc(operation.gives.__doc__)
    return {"description": description, "content": {JSON: {"schema": schemas.given(operation.gives)}}}
