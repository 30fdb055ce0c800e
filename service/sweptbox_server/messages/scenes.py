"""The requests and replies with which a world is drawn."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, StrictStr

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.values import OMIT_NONE, Tick
from sweptbox.pictures import ViewName
from sweptbox_client.replies import Outline, Sighting
from sweptbox_server.messages.environments import Member
from sweptbox_server.messages.query_strings import QueryModel


class Viewpoint(QueryModel):
    """Says how to look at a world."""

    view: ViewName | None = None
    """For a 3D world: above, side or angle. By default angle, or along z if the level is flat."""


class Known(QueryModel):
    """What an onlooker has already."""

    after: Tick | None = None
    """The `cursor` of the last reply, for the events since."""
    known: Annotated[tuple[StrictStr, ...], Field(max_length=256, fail_fast=True)] = ()
    """Revisions of levels and bodies that need not be sent again, separated by commas."""


class MemberKnown(Known, Member):
    """What an onlooker has already of one environment."""


@dataclass(frozen=True)
class Scene(Sighting):
    """All that it takes to draw one moment.

    `level` is left out if `level_revision` is known, and `definitions`, the whole bodies, if `bodies_revision` is.
    """

    settings: Settings
    level: Annotated[Outline | None, OMIT_NONE] = None
    definitions: Annotated[dict[str, Body] | None, OMIT_NONE] = None
