"""SplitMix64, the random generator of episodes. It works on numpy's arrays, and kernels compile the same source."""

from typing import Any

import numpy as np

STRIDE = np.uint64(0x9E3779B97F4A7C15)
"""What each draw adds to the state."""
FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
SECOND_FACTOR = np.uint64(0x94D049BB133111EB)


def mix(state: Any) -> Any:
    """Returns the 64 random bits of a uint64 state."""
    bits = np.uint64(state)  # a kernel's integer arguments arrive signed
    bits = (bits ^ bits >> np.uint64(30)) * FIRST_FACTOR
    bits = (bits ^ bits >> np.uint64(27)) * SECOND_FACTOR
    return bits ^ bits >> np.uint64(31)


def to_fraction(bits: Any) -> Any:
    """Turns 64 random bits into a number from 0 and below 1."""
    return (np.uint64(bits) >> np.uint64(11)) / 2.0**53
