"""From which side a 3D world is seen."""

from typing import Literal, NamedTuple, Self

import numpy as np

from sweptbox.drawing.shapes import Shapes
from sweptbox.levels.description import Floats

ViewName = Literal["above", "side", "angle"]

VIEWS = {"above": (0, 90), "side": (0, 0), "angle": (30, 35)}  # degrees round to the right, and up
LIGHT = (0.25, 0.85, 0.46)  # toward it: right, up and near


class Lens(NamedTuple):
    """A parallel projection. From above, a level reads as its grid does: x to the right, and the other axis down."""

    axes: Floats  # (3, 3) the world's unit vectors right, up and near
    rows: Floats  # (3, 3) those of the picture: right, down and away
    corner: Floats = np.zeros(3)  # of the picture, along its own axes
    scale: float = 1.0  # pixels per unit

    @classmethod
    def of(cls, up: Floats, view: ViewName) -> Self:
        axes = np.insert(np.eye(3)[up == 0], 1, up, axis=0)
        angles = np.radians(VIEWS[view])
        turn_sine, sine = np.sin(angles).round(15)
        turn_cosine, cosine = np.cos(angles).round(15)
        right, near = np.array([(turn_cosine, 0, -turn_sine), (turn_sine, 0, turn_cosine)]) @ axes
        return cls(axes, np.array([right, near * sine - up * cosine, -near * cosine - up * sine]))

    @property
    def light(self) -> Floats:
        """The unit vector toward the light, along the picture's axes."""
        light: Floats = self.rows @ (LIGHT @ self.axes)
        return light

    def project(self, points: Floats) -> Floats:
        """Points of the world as x, y and depth in pixels."""
        return (np.asarray(points) @ self.rows.T - self.corner) * self.scale

    def pixels(self, points: Floats) -> Floats:
        return self.project(points)[..., :2]

    def see(self, shapes: Shapes) -> Shapes:
        return shapes._replace(centres=self.project(shapes.centres), arms=shapes.arms @ self.rows.T * self.scale)
