"""Draws a 3D world: its scenery with depth, then the bodies that move, then the triggers over all."""

from itertools import combinations, compress

import numpy as np
import shapely
from PIL import Image, ImageDraw

from sweptbox.definitions.bodies import Body, takes_inputs
from sweptbox.drawing.lens import Lens, ViewName
from sweptbox.drawing.marks import FARTHEST_PIXEL, draw_marks
from sweptbox.drawing.palette import BY_MOVABILITY, EMPTY, SOLID_3D, STATIC_3D, colour_of
from sweptbox.drawing.raster import Faces, solid_pixels
from sweptbox.drawing.scenery import cut_away, level_boxes, level_walls
from sweptbox.drawing.shading import Layer, lit, paint
from sweptbox.drawing.shapes import Shapes
from sweptbox.levels.description import Flags, Floats
from sweptbox.world import World

MARGIN = 0.03  # of the longer side
NEAR = 4  # a body further from the level than this many times its reach has fallen out of it
NEAR_BODIES = 50  # the same for scenery made of bodies, which may be a small part of the world, unless it is below
MOST_SMOOTHED = 3_000_000  # pixels, which bounds the memory
MOST_PIXELS = 60_000_000  # to fill, hidden ones included; with more, the picture is drawn smaller and enlarged
HIDDEN_ALPHA, FAINT_ALPHA = 115, 110  # of a body behind the scenery, and of a trigger
FAR_TINT = 0.6
NEAR_TINT = 1.15
ROOMY_PENS = 24  # smaller boxes get fainter outlines, which would otherwise cover them
# The pairs of corners that differ on one axis only
BOX_EDGES = [pair for pair in combinations(range(8), 2) if (pair[0] ^ pair[1]).bit_count() == 1]


def draw_space(world: World, longest: int, smoothing: int, view: ViewName | None) -> tuple[Image.Image, Lens]:
    """The picture, and the lens that gives its pixels."""
    bodies = list(world.bodies().values())
    shapes = Shapes.of(bodies, 3)
    is_faint = np.array([body.trigger or not body.active for body in bodies], bool)
    is_fixed = np.array([body.movability == "immovable" and not body.path for body in bodies], bool) & ~is_faint
    lens, view = _choose_lens(world, view)
    box = _extent(world, shapes, is_fixed)
    lens, size = _frame(lens, box, longest)
    thickness = max(longest / 400, 2) / lens.scale
    level = Shapes.join(level_boxes(world, thickness), level_walls(world, box[:, 2], thickness))
    fixed = shapes.take(is_fixed)
    moving = shapes.take(~is_fixed & ~is_faint)
    toward = lens.axes[1 + (view == "side")]
    fixed.colours[(fixed.colours == BY_MOVABILITY["immovable"]).all(axis=1)] = STATIC_3D
    players = [index for index, body in enumerate(bodies) if takes_inputs(body.controller)]
    scenery = Shapes.join(level, fixed)
    if players and view != "angle":
        scenery = cut_away(scenery, shapes.centres[players[0]], toward)

    work = Faces.of(lens.see(Shapes.join(scenery, moving))).pixel_count(size)
    factor = min(smoothing, max(1, MOST_SMOOTHED / (size[0] * size[1])) ** 0.5, (MOST_PIXELS / max(work, 1)) ** 0.5)
    fine = lens._replace(scale=lens.scale * factor)
    fine_size = (_whole(size[0] * factor), _whole(size[1] * factor))
    pen = _whole(factor * longest / 1600)
    back = paint(scenery, fine, fine_size, merged=True)
    _cap(back, world, fine, box[:, 2])
    _tint(back, scenery, fine, toward)
    sides = np.median(2 * scenery.halves @ np.abs(lens.axes[0])) * fine.scale if len(world.boxes) else np.inf
    back.outline(pen, min(1, sides / (ROOMY_PENS * pen)))
    front = paint(moving, fine, fine_size)
    front.outline(pen)
    back.colours[back.planes == 0] = EMPTY
    image = back.image()
    canvas = ImageDraw.Draw(image, "RGBA")
    for body in compress(bodies, is_fixed):
        draw_marks(canvas, body, lens.axes[1], toward, fine.pixels, pen + 1)
    alphas = np.where(front.depth <= back.depth + 1, np.uint8(255), np.uint8(HIDDEN_ALPHA)) * (front.planes != 0)
    image.paste(front.image(), mask=Image.fromarray(alphas))
    for index in np.flatnonzero(is_faint).tolist():
        _draw_faint(canvas, bodies[index], shapes.take([index]), fine, pen, back)
    for body in compress(bodies, ~is_fixed):
        draw_marks(canvas, body, lens.axes[1], toward, fine.pixels, pen + 1)
    return image.resize(size, Image.Resampling.BOX if factor == smoothing else Image.Resampling.BICUBIC), lens


def _whole(pixels: float) -> int:
    return max(1, round(pixels))


def _choose_lens(world: World, view: ViewName | None) -> tuple[Lens, ViewName]:
    """A flat level is seen along z by default, and without gravity it is a floor plan."""
    is_flat = len(world.edges) > 0 and not len(world.boxes)
    up = np.array((0, 0, -1.0) if is_flat and not any(world.settings.gravity or ()) else world.settings.up)
    view = view or ("angle" if not is_flat else "above" if up[2] else "side")
    return Lens.of(up, view), view


def _extent(world: World, bodies: Shapes, is_fixed: Flags) -> Floats:
    """(2, 3) The least and greatest corner of the scenery and the bodies near it."""
    ends = np.stack([bodies.centres - bodies.halves, bodies.centres + bodies.halves], axis=1)
    plan = np.pad(world.edges.reshape(-1, 2), ((0, 0), (0, 1)))
    points = np.concatenate([plan, level_boxes(world, 0).corners.reshape(-1, 3)])
    times = NEAR if len(points) else NEAR_BODIES
    points = points if len(points) else ends[is_fixed].reshape(-1, 3)
    if len(points):
        low = points.min(axis=0)
        high = points.max(axis=0)
        offsets = (ends - (low + high) / 2) / ((high - low).max() / 2)
        ends = ends[((np.abs(offsets).max(axis=2) <= times) & (offsets @ world.settings.up >= -NEAR)).all(axis=1)]
    points = np.concatenate([points, ends.reshape(-1, 3)])
    return np.array([points.min(axis=0), points.max(axis=0)]) if len(points) else np.array([(0.0, 0, 0), (16, 9, 9)])


def _frame(lens: Lens, box: Floats, longest: int) -> tuple[Lens, tuple[int, int]]:
    """Fits the lens to a box, and gives the picture's size."""
    span = np.abs(lens.rows[:2]) @ (box[1] - box[0])
    span += 2 * MARGIN * span.max() + 1e-6
    scale = longest / float(span.max())
    size = _whole(span[0] * scale), _whole(span[1] * scale)
    return lens._replace(corner=lens.rows @ box.mean(axis=0) - np.array([*size, 0]) / 2 / scale, scale=scale), size


def _cap(layer: Layer, world: World, lens: Lens, ends: Floats) -> None:
    """Closes the walls of a flat level at the end that faces the eye."""
    edges = world.edges[~world.one_way].reshape(-1, 2)
    along = lens.rows[:, 2]
    if not len(edges) or not along[2]:
        return
    points = lens.project(np.column_stack([edges, np.full(len(edges), ends[int(along[2] < 0)])]))
    rows, columns = np.array(solid_pixels(points[:, :2].reshape(-1, 4), *layer.depth.shape[::-1])).nonzero()
    depths = (points[0] @ along - (columns + 0.5) * along[0] - (rows + 0.5) * along[1]) / along[2]
    won = depths <= layer.depth[rows, columns] + 1
    at = rows[won], columns[won]
    layer.colours[at] = np.multiply(SOLID_3D, lit(-along * np.sign(along[2]), lens))
    layer.depth[at] = depths[won]
    layer.planes[at] = -1


def _tint(layer: Layer, scenery: Shapes, lens: Lens, toward: Floats) -> None:
    """Darkens what is low or, from the side, far."""
    if not len(scenery.centres):
        return
    direction = (lens.rows @ toward).astype(np.float32)
    height, width = layer.depth.shape
    middles = lens.project(scenery.centres) @ direction
    reach = scenery.halves @ np.abs(toward) * lens.scale
    places = np.where(layer.planes != 0, layer.depth, 0) * direction[2]
    places += np.arange(width) * direction[0] + np.arange(height)[:, None] * direction[1]
    tints = np.interp(places, ((middles - reach).min(), (middles + reach).max()), (FAR_TINT, NEAR_TINT))
    np.multiply(layer.colours, tints[:, :, None], out=layer.colours, casting="same_kind")


def _draw_faint(canvas: ImageDraw.ImageDraw, body: Body, shape: Shapes, lens: Lens, pen: int, scenery: Layer) -> None:
    """Draws a trigger or an inactive body: over everything, but fainter if the scenery hides its middle."""
    colour = colour_of(body)
    corners = lens.pixels(shape.corners[0])
    x, y, depth = lens.project(shape.centres[0])
    share = HIDDEN_ALPHA / 255 if scenery.depth_at(x, y) < depth - shape.halves.min() * lens.scale - 1 else 1
    lines: list[Floats] = []
    outline: shapely.Geometry
    if body.radius:
        outline = shapely.Point(corners.mean(axis=0)).buffer(body.radius * lens.scale)
    else:
        outline = shapely.MultiPoint(corners).convex_hull
        lines = list(corners[BOX_EDGES, :]) if np.abs(corners).max() < FARTHEST_PIXEL else []
    window = shapely.box(-9, -9, FARTHEST_PIXEL, FARTHEST_PIXEL)
    if len(points := shapely.get_coordinates(shapely.intersection(outline, window))) > 1:
        canvas.polygon(points.ravel().tolist(), (*colour, round(share * FAINT_ALPHA)))
        for line in lines:
            canvas.line(line.ravel().tolist(), (*colour, round(share * 150)), pen)
        canvas.line(points.ravel().tolist(), (*colour, round(share * 255)), pen + 1)
