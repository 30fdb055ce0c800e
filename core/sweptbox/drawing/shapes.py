"""Boxes and spheres as arrays, in 2D or 3D."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from sweptbox.definitions.bodies import Body
from sweptbox.drawing.palette import colour_of
from sweptbox.levels.description import Flags, Floats

NO_ROTATION = (0.0, 0.0, 0.0, 1.0)


class Shapes(NamedTuple):
    centres: Floats  # (n, dimensions)
    arms: Floats  # (n, dimensions, dimensions) from the centre to the middle of a face, on each of its own axes
    is_sphere: Flags
    colours: Floats  # (n, 3)

    @classmethod
    def of(cls, bodies: Sequence[Body], dimensions: int) -> Self:
        origin = (0.0,) * dimensions
        centres = np.reshape([(body.position or origin, body.offset or origin) for body in bodies], (-1, 2, dimensions))
        sizes = np.reshape([body.size or (2 * (body.radius or 0),) * dimensions for body in bodies], (-1, dimensions))
        rotations = np.reshape([_quaternion(body.rotation if body.size else None) for body in bodies], (-1, 4))
        is_sphere = np.array([body.size is None for body in bodies], bool)
        colours = np.reshape([colour_of(body) for body in bodies], (-1, 3)).astype(float)
        return cls(centres.sum(axis=1), arms_of(sizes, rotations), is_sphere, colours)

    @classmethod
    def join(cls, *parts: Self) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, which: Any) -> Self:
        return type(self)(*(field[which] for field in self))

    @property
    def halves(self) -> Floats:
        """(n, dimensions) Half the size of the upright box around each."""
        halves: Floats = np.abs(self.arms).sum(axis=1)
        return halves

    @property
    def corners(self) -> Floats:
        """(n, 4, 2) or (n, 8, 3) The corners of each box, or of the box around a sphere."""
        corners: Floats = np.array(list(product((-1.0, 1.0), repeat=self.centres.shape[1]))) @ self.arms
        return corners + self.centres[:, None]


def arms_of(sizes: Floats, rotations: Floats) -> Floats:
    """The arms of boxes of (n, dimensions) sizes, turned by (n, 4) quaternions."""
    dimensions = sizes.shape[1]
    units = rotations / np.linalg.norm(rotations, axis=1, keepdims=True)
    axis = units[:, None, :3]
    share = units[:, None, 3:]
    axes = np.eye(3)
    turned = axes + 2 * np.cross(axis, np.cross(axis, axes) + share * axes)
    arms: Floats = turned[:, :dimensions, :dimensions] * sizes[:, :, None] / 2
    return arms


def _quaternion(rotation: float | tuple[float, ...] | None) -> tuple[float, ...]:
    if isinstance(rotation, tuple):
        return rotation
    if not rotation:
        return NO_ROTATION
    return 0.0, 0.0, np.sin(np.radians(rotation) / 2), np.cos(np.radians(rotation) / 2)
