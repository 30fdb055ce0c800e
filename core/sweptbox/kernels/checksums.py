"""The entry points behind a world's hash and a replay's checksums."""

import numpy as np

from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import World
from sweptbox.kernels.stages.indexes import refresh_indexes
from sweptbox.runtime.jit import Entry, inlined
from sweptbox.runtime.layouts import WORD_BYTES, Int8, Record, Span, Vector

MIXER = 0x2545F4914F6CDD1D  # odd, with bits that look random
NEGATIVE_ZERO = -(2**63)  # the bits of -0.0


class PackedField(Record):
    """Where a field is in a record. One that is smaller than a word is within one, and a larger one fills its words."""

    offset: int
    size: int
    is_float: int


@Entry
def pack_by_field(words: Span[int], count: int, fields: Span[PackedField], packed: Span[Int8]) -> int:
    """Writes the bytes of each field of `count` records, one field after another. -0.0 becomes 0.0."""
    for record in range(count):
        first_word = record * (len(words) // count)
        column = 0
        for number in range(len(fields)):
            field = fields[number]
            place = column + record * field.size
            word = first_word + field.offset // WORD_BYTES
            for part in range(field.size // WORD_BYTES):
                bits = words[word + part]
                if field.is_float and bits == NEGATIVE_ZERO:
                    bits = 0
                for byte in range(WORD_BYTES):
                    packed[place + WORD_BYTES * part + byte] = bits >> 8 * byte
            for byte in range(field.size % WORD_BYTES):
                packed[place + byte] = words[word] >> 8 * (field.offset % WORD_BYTES + byte)
            column += count * field.size
    return count


@inlined
def _mix(checksum: int, value: int) -> int:
    mixed = (checksum ^ value) * MIXER
    return mixed ^ (mixed >> 32 & 0xFFFFFFFF)


@inlined
def _mix_vector(checksum: int, vector: Vector) -> int:
    for axis in range(len(vector)):
        checksum = _mix(checksum, int(np.float64(vector[axis] + 0.0).view(np.int64)))
    return checksum


@Entry
def checksum_motion(worlds: Span[World], scratches: Span[Scratch]) -> int:
    """Returns a checksum of where a world's moving bodies are, how fast they go, and what they touch.

    Replays store it, so its rule must never change. The order of the bodies does not matter to it.
    """
    world = worlds[0]
    refresh_indexes(world, scratches[0].staging)
    total = 0
    for item in range(world.cache.moving_count):
        slot = world.cache.moving_slots[item]
        motion = world.motions[slot]
        checksum = _mix(MIXER, 8 * slot + 4 * motion.on_ground + 2 * motion.on_wall + motion.on_ceiling)
        checksum = _mix_vector(checksum, world.colliders[slot].centre)
        total ^= _mix_vector(checksum, motion.velocity)
    return total
