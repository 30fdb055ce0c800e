"""The `sweptbox` command, with every reply checked against the model of its route. `servers.serving` runs it.

The check wraps the one call by which both HTTP and the sockets run a handler, so no route can miss it. A reply that
differs is a fault of the server: the client gets 500, and the traceback in the log fails the test as well.
"""

import sys
from functools import cache

import msgpack
import numpy as np
import orjson
from pydantic import TypeAdapter

from sweptbox_server.app import ROUTERS
from sweptbox_server.cli.command import main
from sweptbox_server.routes.operation import Operation
from sweptbox_server.routes.service import Service

OPERATIONS = {route.handler: route for router in ROUTERS for route in router.routes if isinstance(route, Operation)}
adapter = cache(TypeAdapter)


def check_reply(model, reply):
    """Raises unless a decoded reply has all the fields of its model and no others, each with a value of its type."""
    value = adapter(model).validate_python(reply, extra="forbid")
    # Validation fills in defaults and converts types, so those faults show only beside what the model would send.
    expected = adapter(model).dump_python(value, mode="json", by_alias=True)
    if orjson.dumps(reply) != orjson.dumps(expected):
        compare(reply, expected, "reply")


def compare(sent, expected, place):
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert name in sent, f"{place} lacks the field {name}"
            compare(sent[name], value, f"{place}.{name}")
    elif isinstance(expected, list):
        for index, (item, value) in enumerate(zip(sent, expected, strict=True)):
            compare(item, value, f"{place}[{index}]")
    else:
        is_same = sent == expected and isinstance(sent, bool) == isinstance(expected, bool)
        assert is_same, f"{place} is {sent!r}, where its model has {expected!r}"


def unpack_array(fields):
    """Gives an array of MessagePack as the nested lists that JSON has."""
    if fields.keys() == {"dtype", "shape", "data"} and isinstance(fields["data"], bytes):
        return np.frombuffer(fields["data"], fields["dtype"]).reshape(fields["shape"]).tolist()
    return fields


def check_content(operation, content, encoding):
    if operation.file_type:
        return
    reply = orjson.loads(content) if "json" in encoding else msgpack.unpackb(content, object_hook=unpack_array)
    if operation.status_code == 204:
        assert reply is None
    else:
        check_reply(operation.response_model, reply)


def check_replies_of(runner):
    run = runner.run

    async def checked_run(handler, arguments, size, accept):
        content = await run(handler, arguments, size, accept)
        check_content(OPERATIONS[handler], content, accept)
        return content

    runner.run = checked_run


if __name__ == "__main__":
    make_service = Service.__init__

    def make_checked_service(service, *arguments, **keywords):
        make_service(service, *arguments, **keywords)
        check_replies_of(service.runner)

    Service.__init__ = make_checked_service
    sys.exit(main())
