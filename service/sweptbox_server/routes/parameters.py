"""The path parameters, uploads and downloads that several handlers declare."""

from typing import Annotated, Any

from fastapi import Body, Path, Response
from pydantic import TypeAdapter, WithJsonSchema

from sweptbox.definitions.values import Id
from sweptbox_server.messages.files import SnapshotUpload
from sweptbox_server.routes.openapi import FILE

OCTETS = "application/octet-stream"
# A malformed id names nothing, so it gets 404 rather than 422.
AnyId = Annotated[str, WithJsonSchema(TypeAdapter(Id).json_schema())]
PathId = Annotated[AnyId, Path(description="Its id.", openapi_examples={"demo": {"value": "demo"}})]
BodyId = Annotated[AnyId, Path(description="The id of a body.", openapi_examples={"player": {"value": "player"}})]
SnapshotFile = Annotated[SnapshotUpload, WithJsonSchema(FILE), Body(media_type=OCTETS)]


def download(media_type: str) -> dict[str, Any]:
    """Returns the options of a route whose reply is a file."""
    return {
        "response_class": type("FileReply", (Response,), {"media_type": media_type}),
        "responses": {200: {"description": "The file.", "content": {media_type: {"schema": FILE}}}},
    }
