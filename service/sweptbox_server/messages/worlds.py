"""What the operations on worlds take, beyond the definitions of the core."""

from typing import Any

from pydantic import RootModel, model_validator
from pydantic.json_schema import SkipJsonSchema

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.queries import Query
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.values import Definition, Id, Tick
from sweptbox_server.hosting.reading import Bytes


class Named(Definition):
    """Names a new world."""

    id: Id | None = None
    """1 to 64 of A-Z a-z 0-9 _ -. Generated if left out."""


class NewWorld(Settings, Named):
    """A world's settings, and what it starts with."""

    level: LevelSource | None = None
    """Its level."""
    bodies: tuple[Body, ...] = ()
    """Bodies beside those of the level."""


class LevelUpload(LevelSource):
    """A level object, or a file with options."""

    data: SkipJsonSchema[Bytes | None] = None


class SnapshotUpload(Definition):
    data: Bytes


class NewBodies(Definition):
    bodies: tuple[Body, ...]

    @model_validator(mode="before")
    @classmethod
    def _one_or_many(cls, content: Any) -> Any:
        """A body, a list of them, or `{"bodies": [...]}`, which is how a socket's message can hold a list."""
        if isinstance(content, dict):
            return content if "bodies" in content else {"bodies": [content]}
        return {"bodies": content}


class BodyChanges(RootModel[dict[str, Any]]):
    """The core validates them, once they are laid over the body."""


class Queries(Definition):
    """Questions about one moment of a world."""

    queries: tuple[Query, ...]
    """Each has a `type`: ray, sweep, point, overlap or nearest."""


class Selection(Definition):
    select: tuple[Id, ...] | None = None
    """The bodies to report, separated by commas; all by default."""


class Since(Selection):
    after: Tick | None = None
    """The `cursor` of the last reply. Left out, every event that is still kept is reported."""
