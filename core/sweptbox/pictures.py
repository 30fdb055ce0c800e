"""A picture of a world: its solids, their merged edges and corners, and its bodies."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, get_args

import numpy as np
import shapely
from PIL import Image, ImageDraw

from sweptbox.definitions.bodies import Body
from sweptbox.drawing.lens import ViewName
from sweptbox.drawing.marks import draw_marks
from sweptbox.drawing.palette import (
    BY_LAYER,
    BY_MOVABILITY,
    CORNER,
    EDGE,
    EMPTY,
    INACTIVE,
    ONE_WAY,
    OUTSIDE,
    PLAYER,
    SOLID,
    TRIGGER,
    Colour,
    colour_of,
)
from sweptbox.drawing.raster import solid_pixels
from sweptbox.drawing.shapes import Shapes
from sweptbox.drawing.space import draw_space
from sweptbox.errors import InvalidInput
from sweptbox.levels.description import Floats
from sweptbox.world import World

__all__ = [
    "BY_LAYER",
    "BY_MOVABILITY",
    "CORNER",
    "EDGE",
    "EMPTY",
    "INACTIVE",
    "ONE_WAY",
    "OUTSIDE",
    "PLAYER",
    "SOLID",
    "TRIGGER",
    "Colour",
    "Sketch",
    "ViewName",
    "draw",
    "sketch",
    "solid_pixels",
]

TRIGGER_ALPHA = 70
MARGIN = 0.015  # of the longer side
LARGEST_SMOOTHED = 2048  # pixels; up to here a picture is drawn at twice its size and reduced
MOST_LINES = 50_000  # with more, the lines would cover all that they outline
CIRCLE = np.array([(math.cos(step * math.tau / 48), math.sin(step * math.tau / 48)) for step in range(48)])
TOWARD_EYE = np.array([0.0, 0, -1])
SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


class View(NamedTuple):
    """A transform from the world to pixels."""

    corner: Floats
    scale: float
    size: tuple[int, int]
    pen: int  # the width of a line

    def pixels(self, points: Floats) -> Floats:
        return ((points.reshape(-1, 2) - self.corner) * self.scale).reshape(points.shape)


class Sketch(NamedTuple):
    """A picture to draw on."""

    image: Image.Image
    pixels: Callable[[Floats], Floats]
    """Maps (n, dimensions) points of the world to (n, 2) pixels of the image."""


def draw(world: World, *, longest: int = 1280, view: ViewName | None = None) -> Image.Image:
    """An RGB picture, `longest` pixels along its longer side or as many as the world's limits allow.

    `view` is how a 3D world is seen: by default at an "angle", or along z if its level is flat. From "above" and from
    the "side", what would hide the player is cut away. A 2D world looks the same in all.
    """
    return sketch(world, longest=longest, view=view).image


def sketch(world: World, *, longest: int = 1280, view: ViewName | None = None) -> Sketch:
    """The picture that `draw` gives, with the means to find points of the world in it."""
    longest = max(1, min(longest, world.limits.max_picture_pixels))
    smoothing = 2 if longest <= LARGEST_SMOOTHED else 1
    if view not in (None, *get_args(ViewName)):
        raise InvalidInput(f"view: {view!r} is not known; give above, side or angle")
    if world.settings.dimensions == 3:
        image, lens = draw_space(world, longest, smoothing, view)
        return Sketch(image, lens.pixels)
    bodies = sorted(world.bodies().values(), key=lambda body: (not body.trigger, body.controller is not None))
    outlines = [_outline(body) for body in bodies]
    frame = _frame(world, outlines, longest, smoothing)
    edges = frame.pixels(world.edges)
    image = Image.new("RGB", frame.size, OUTSIDE if world.report else EMPTY)
    canvas = ImageDraw.Draw(image, "RGBA")
    up = np.array(world.settings.up)
    if world.report:
        left, top, width, height = world.report.bounds
        canvas.rectangle(frame.pixels(np.array([left, top, left + width, top + height])).tolist(), EMPTY)
    image.paste(SOLID, mask=solid_pixels(edges[~world.one_way], *frame.size))
    if len(edges) <= MOST_LINES:
        _draw_edges(canvas, edges[~world.one_way], EDGE, frame.pen)
    _draw_edges(canvas, edges[world.one_way], ONE_WAY, frame.pen)
    for body, outline in zip(bodies, outlines, strict=True):
        _draw_body(canvas, frame.pixels(outline), body, frame)
        draw_marks(canvas, body, up, TOWARD_EYE, frame.pixels, frame.pen)
    return Sketch(image.reduce(smoothing), lambda points: frame.pixels(np.asarray(points)[:, :2]) / smoothing)


def _frame(world: World, outlines: Sequence[Floats], longest: int, smoothing: int) -> View:
    """Shows the level and the bodies near it: one that has fallen far away must not shrink it to a dot."""
    points = np.concatenate([np.empty((0, 2)), *outlines])
    if world.report and len(world.edges):
        left, top, width, height = world.report.bounds
        near = (np.abs(points - (left + width / 2, top + height / 2)) <= 2 * max(width, height) + 64).all(axis=1)
        points = np.concatenate([points[near], world.edges.reshape(-1, 2)])
    if world.report and all(world.report.bounds[2:]):
        points = np.concatenate([points, np.cumsum(np.reshape(world.report.bounds, (2, 2)), axis=0)])
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(2), np.array([16.0, 9.0]))
    span = high - low + 2 * MARGIN * (high - low).max() + 1e-6
    width, height = (smoothing * max(1, round(side)) for side in (span * longest / span.max()).tolist())
    scale = smoothing * longest / float(span.max())
    pen = max(1, round(smoothing * longest / 900))
    return View((low + high - np.array([width, height]) / scale) / 2, scale, (width, height), pen)


def _draw_edges(canvas: ImageDraw.ImageDraw, edges: Floats, colour: Colour, pen: int) -> None:
    """Draws edges, and dots their corners where there is room."""
    roomy = len(edges) > 0 and np.quantile(np.hypot(*(edges[:, 2:] - edges[:, :2]).T), 0.75) > 5 * pen
    for line in edges.tolist():
        canvas.line(line, colour, pen if roomy else 1)
    reach = 1.4 * pen
    for x, y in np.unique(edges.reshape(-1, 2), axis=0).tolist() if roomy else ():
        canvas.ellipse((x - reach, y - reach, x + reach, y + reach), CORNER if colour == EDGE else colour)


def _outline(body: Body) -> Floats:
    """(n, 2) corners in the world."""
    centre = np.add((body.position or (0, 0))[:2], (body.offset or (0, 0))[:2])
    if body.size is None:
        corners = CIRCLE * (body.radius or 0)
    else:
        corners = SQUARE @ Shapes.of([body], 2).arms[0] * 2 if body.rotation else SQUARE * body.size[:2]
    outline: Floats = corners + centre
    return outline


def _draw_body(canvas: ImageDraw.ImageDraw, outline: Floats, body: Body, view: View) -> None:
    if np.abs(outline).max() > 4 * max(view.size):  # Pillow's coordinates would overflow
        window = shapely.box(-9, -9, view.size[0] + 9, view.size[1] + 9)
        outline = shapely.get_coordinates(shapely.MultiPoint(outline).convex_hull.intersection(window))
    if len(outline) > 1:
        colour = colour_of(body)
        points = outline.ravel().tolist()
        canvas.polygon(points, (*colour, TRIGGER_ALPHA if body.trigger else 170))
        roomy = max(points[::2]) - min(points[::2]) > 4 * view.pen
        canvas.line(points + points[:2], colour, view.pen if roomy else 1)
