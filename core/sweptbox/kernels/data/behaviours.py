"""The memory layout of what bodies do by themselves: their effects, their parents and their lifetimes."""

from sweptbox.runtime.layouts import Int8, Int32, Record, Vector

MAX_ANCESTORS = 8  # of an attached body
# A reference is one more than the number of a name in the world's `names`, or one of these.
NO_REFERENCE = 0
SELF = -1  # the body that reports the event
OTHER = -2  # and the one that it reports
KEEP = -1  # in place of a value that an effect does not set


class Behaviour(Record):
    """A body's lifetime and parent, and where its effects are."""

    lifetime: float  # seconds left, if it `expires`
    removed_at: int  # the tick at whose end its lifetime or its parent removed it
    removed_before: Int32  # one more than the slot of the last body that went like that before it, or zero
    parent: Int32  # a reference
    effects_start: Int32  # in the world's `effects`
    effect_count: Int32
    expires: bool
    suspended: bool  # it is inactive only because an ancestor is


class EffectRecord(Record):
    """What one kind of event does to one target."""

    position: Vector
    velocity: Vector
    velocity_axes: Vector  # 1 for each part of `velocity` that it sets, and 0 for the others
    target: Int32  # a reference
    destination: Int32  # a reference to the body whose position it takes
    boosts: Int32  # or KEEP
    active: Int8  # or KEEP
    event: Int8
    sets_position: bool


class NamedBodies(Record):
    """What a name that an effect or a child refers to stands for at present."""

    layer: int  # the bit of the layer of that name, or zero
    slot: int  # of the body with that id, or NOBODY
