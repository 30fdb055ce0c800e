"""A picture of a world: its solids, their merged edges and corners, and its bodies. 3D is seen along z."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
import shapely
from PIL import Image, ImageDraw

from sweptbox.definitions.bodies import Body, takes_inputs
from sweptbox.levels.description import Floats
from sweptbox.world import World

Colour = tuple[int, int, int]
ViewName = Literal["above", "side", "angle"]

OUTSIDE, EMPTY, SOLID = (15, 18, 26), (24, 29, 41), (58, 71, 96)
EDGE, CORNER, ONE_WAY = (150, 176, 220), (240, 244, 252), (94, 214, 200)
PLAYER, INACTIVE, TRIGGER = (84, 170, 255), (96, 100, 110), (190, 140, 255)
BY_LAYER = {"coin": (255, 208, 70), "hazard": (255, 92, 92), "goal": (104, 226, 120)}
BY_MOVABILITY = {"immovable": (140, 150, 170), "movable": (255, 156, 84), "lightweight": (255, 150, 206)}

MARGIN = 0.015  # of the longer side
LARGEST_SMOOTHED = 2048  # pixels; up to here a picture is drawn at twice its size and reduced
MOST_LINES = 50_000  # with more, the lines would cover all that they outline
CROSSINGS_AT_A_TIME = 1_000_000
CIRCLE = np.array([(math.cos(step * math.tau / 48), math.sin(step * math.tau / 48)) for step in range(48)])
SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
CUBE = np.array(list(product((-0.5, 0.5), repeat=3)))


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
    """An RGB picture, `longest` pixels along its longer side or as many as the world's limits allow."""
    return sketch(world, longest=longest, view=view).image


def sketch(world: World, *, longest: int = 1280, view: ViewName | None = None) -> Sketch:
    """The picture that `draw` gives, with the means to find points of the world in it."""
    longest = max(1, min(longest, world.limits.max_picture_pixels))
    smoothing = 2 if longest <= LARGEST_SMOOTHED else 1
    bodies = sorted(world.bodies().values(), key=lambda body: (not body.trigger, body.controller is not None))
    outlines = [_outline(body) for body in bodies]
    frame = _frame(world, outlines, longest, smoothing)
    edges = frame.pixels(world.edges)
    image = Image.new("RGB", frame.size, OUTSIDE if world.report else EMPTY)
    canvas = ImageDraw.Draw(image, "RGBA")
    if world.report:
        left, top, width, height = world.report.bounds
        canvas.rectangle(frame.pixels(np.array([left, top, left + width, top + height])).tolist(), EMPTY)
    image.paste(SOLID, mask=solid_pixels(edges[~world.one_way], *frame.size))
    if len(edges) <= MOST_LINES:
        _draw_edges(canvas, edges[~world.one_way], EDGE, frame.pen)
    _draw_edges(canvas, edges[world.one_way], ONE_WAY, frame.pen)
    for body, outline in zip(bodies, outlines, strict=True):
        _draw_body(canvas, frame.pixels(outline), body, frame)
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


def solid_pixels(edges: Floats, width: int, height: int) -> Image.Image:
    """The pixels whose centres are in a solid: along each row, the edges crossed so far do not add up to zero."""
    start, end = np.ceil(edges[:, 1::2] - 0.5).clip(0, height).astype(np.int64).T
    columns = np.ceil(edges[:, 0::2] - 0.5).clip(0, width).astype(np.int64)
    steps = np.zeros((height + 1, width + 1), np.int32)
    upright = columns[:, 0] == columns[:, 1]  # these cost the same however tall they are
    np.add.at(steps, (start[upright], columns[upright, 0]), 1)
    np.add.at(steps, (end[upright], columns[upright, 0]), -1)
    np.cumsum(steps, axis=0, out=steps)
    slanted, counts = np.flatnonzero(~upright & (start != end)), np.abs(end - start)
    for batch in np.array_split(slanted, 1 + counts[slanted].sum() // CROSSINGS_AT_A_TIME):
        edge = np.repeat(batch, counts[batch])
        rows = np.maximum(start, end)[edge] + np.arange(len(edge)) - np.repeat(counts[batch].cumsum(), counts[batch])
        x0, y0, x1, y1 = edges[edge].T
        across = np.ceil(x0 + (rows + 0.5 - y0) / (y1 - y0) * (x1 - x0) - 0.5).clip(0, width).astype(np.int64)
        np.add.at(steps, (rows, across), np.sign(end[edge] - start[edge]).astype(np.int32))
    return Image.fromarray(np.cumsum(steps, axis=1, out=steps)[:height, :width] != 0)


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
    elif isinstance(body.rotation, tuple):
        *axis, share = np.divide(body.rotation, math.hypot(*body.rotation))
        corners = CUBE * body.size
        corners = corners + 2 * np.cross(axis, np.cross(axis, corners) + share * corners)
        corners = shapely.get_coordinates(shapely.MultiPoint(corners[:, :2]).convex_hull)
    else:
        sine, cosine = math.sin(math.radians(body.rotation or 0)), math.cos(math.radians(body.rotation or 0))
        corners = SQUARE * body.size[:2] @ np.array([(cosine, sine), (-sine, cosine)])
    outline: Floats = corners + centre
    return outline


def _draw_body(canvas: ImageDraw.ImageDraw, outline: Floats, body: Body, view: View) -> None:
    if np.abs(outline).max() > 4 * max(view.size):  # Pillow's coordinates would overflow
        window = shapely.box(-9, -9, view.size[0] + 9, view.size[1] + 9)
        outline = shapely.get_coordinates(shapely.MultiPoint(outline).convex_hull.intersection(window))
    if len(outline) > 1:
        colour, points = _colour(body), outline.ravel().tolist()
        canvas.polygon(points, (*colour, 70 if body.trigger else 170))
        roomy = max(points[::2]) - min(points[::2]) > 4 * view.pen
        canvas.line(points + points[:2], colour, view.pen if roomy else 1)


def _colour(body: Body) -> Colour:
    if not body.active:
        return INACTIVE
    if body.trigger:
        layers = [body.layer] if isinstance(body.layer, str) else body.layer
        return next((BY_LAYER[layer] for layer in layers if layer in BY_LAYER), TRIGGER)
    return (
        PLAYER
        if takes_inputs(body.controller)
        else ONE_WAY
        if body.one_way
        else BY_MOVABILITY[body.movability or "movable"]
    )
