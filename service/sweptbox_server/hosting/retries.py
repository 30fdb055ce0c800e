"""The last step of a world with its reply, kept so that the step can be sent again."""

import zlib
from typing import NamedTuple, Self

import orjson

from sweptbox.definitions.steps import Step
from sweptbox.errors import Conflict, validating
from sweptbox_client.codec import JSON, encode, encode_reply
from sweptbox_server.hosting.views import Plain

COMPRESSED_FROM_BYTES = 64 * 1024


class Retry(NamedTuple):
    """A step that had `expect_tick`, and its reply. As JSON they take a fraction of the memory, and a known amount."""

    expect_tick: int | None
    content: bytes
    is_compressed: bool

    @classmethod
    def of(cls, step: Step, reply: Plain) -> Self:
        text = b"[%b,%b]" % (encode(step, JSON), encode_reply(reply, JSON))
        is_large = len(text) >= COMPRESSED_FROM_BYTES
        return cls(step.expect_tick, zlib.compress(text, 1) if is_large else text, is_large)

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        step, reply = orjson.loads(text)
        with validating():
            return cls.of(Step.model_validate(step), reply)

    def to_json(self) -> bytes:
        return zlib.decompress(self.content) if self.is_compressed else self.content

    def reply_to(self, step: Step) -> Plain | None:
        """The reply, if `step` is the same request. A `move` of null lets go, whereas one that is left out holds."""
        fields, reply = orjson.loads(self.to_json())
        kept = Step.model_validate(fields)
        sent = Step.model_validate(orjson.loads(encode(step, JSON)))
        is_same = sent == kept and all(
            ("move" in given.model_fields_set) == ("move" in kept.inputs[id].model_fields_set)
            for id, given in sent.inputs.items()
        )
        if is_same and step.elapsed and reply["tick"] == step.expect_tick:
            raise Conflict(
                "expect_tick: the last step was the same as this one, and its elapsed was too short to complete a "
                "tick, so this could be a retry or the next frame; that one ran, and this one has not. Leave "
                "expect_tick out of frames that are shorter than a tick, or count whole ticks and send ticks"
            )
        return reply if is_same else None
