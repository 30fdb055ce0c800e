"""The lines that show what a body does: a ladder's rungs, and arrows along a belt or a wind."""

from collections.abc import Callable

import numpy as np
from PIL import ImageDraw

from sweptbox.definitions.bodies import Body
from sweptbox.drawing.palette import CORNER, colour_of
from sweptbox.drawing.shapes import Shapes
from sweptbox.levels.description import Floats

MOST_MARKS = 200
FARTHEST_PIXEL = 30_000  # beyond it Pillow's coordinates would overflow


def draw_marks(
    canvas: ImageDraw.ImageDraw, body: Body, up: Floats, facing: Floats, pixels: Callable[[Floats], Floats], pen: int
) -> None:
    """`facing` is the 3D axis toward the eye, on whose side of a belt its arrows lie."""
    for line in map(pixels, _lines(body, up, facing)):
        if np.abs(line).max() < FARTHEST_PIXEL:
            canvas.line(line.ravel().tolist(), colour_of(body) if body.zone else CORNER, pen)


def _lines(body: Body, up: Floats, facing: Floats) -> list[Floats]:
    """Each is (n, dimensions) points of the world."""
    grabs = body.zone and body.zone.grab
    push = (body.zone.acceleration if body.zone else body.surface_velocity) or ()
    if not (grabs or any(push)):
        return []
    shape = Shapes.of([body], len(up))
    level_axes = np.eye(len(up))[up == 0]
    middle = shape.centres[0]

    def reach(direction: Floats) -> float:
        return body.radius or float(np.abs(shape.arms[0] @ direction).sum())

    if grabs:
        across = max(level_axes, key=reach)
        return _repeat(middle + np.outer((-1, 1), across * reach(across)), up, reach(up), reach(across))
    direction = np.divide(push, np.linalg.norm(push))
    normal = np.cross(np.append(direction, 0)[:3], facing)[: len(up)]
    across = normal / np.linalg.norm(normal) if normal.any() else level_axes[0]
    if len(up) == 3 and not body.zone:
        middle = middle + facing * reach(facing)
    wing = min(0.55 * reach(across), reach(direction) / 4)
    arrow = middle + wing * np.array([(-0.5, 1), (0.5, 0), (-0.5, -1)]) @ np.array([direction, across])
    return _repeat(arrow, direction, reach(direction) - wing / 2, 3 * wing)


def _repeat(line: Floats, direction: Floats, far: float, gap: float) -> list[Floats]:
    """Copies of a line about `gap` apart, up to `far` on either side of it."""
    count = min(max(round(2 * far / gap), 1), MOST_MARKS)
    return [line + direction * far * ((2 * index + 1) / count - 1) for index in range(count)]
