"""Tables of operations. HTTP routes, sockets and the OpenAPI document are all made from them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from sweptbox.definitions.values import Definition

# Takes the host, the call and the validated request; gives plain data, bytes or None.
Handler = Callable[[Any, Any, Any], Awaitable[Any]]


class Nothing(Definition):
    """The request of an operation that takes no fields."""


@dataclass(frozen=True)
class Operation:
    """Its name is that of the client's method, and its description is its handler's docstring."""

    key: str
    method: str
    path: str  # With {id} for the call's target and {body_id} for its part
    run: Handler
    takes: type[BaseModel] = Nothing
    gives: Any = None  # The type of the result, or the media type of a result that is bytes
    status: int = 200
    upload: bool = False  # A payload is a file, which becomes the field `data`
    shown: Any = None  # The type of the payload in the OpenAPI document, if it is not `takes`
    example: Any = None

    @property
    def name(self) -> str:
        return self.run.__name__


@dataclass
class Table:
    """The operations under /v1/`name`. Those whose path has an {id} are also served by that id's socket."""

    name: str
    description: str
    operations: dict[str, Operation] = field(default_factory=dict)

    def operation(self, method: str, path: str, **details: Any) -> Callable[[Handler], Handler]:
        def register(run: Handler) -> Handler:
            key = f"{self.name}.{run.__name__}"
            self.operations[run.__name__] = Operation(key, method, f"/v1/{self.name}{path}", run, **details)
            return run

        return register
