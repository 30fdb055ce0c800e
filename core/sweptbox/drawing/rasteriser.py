"""Renders boxes and spheres with a parallel projection, a depth buffer, simple lighting and outlines.

The engine's rays could do the same in fewer lines, but one for each pixel takes several times as long, and they neither
see a one-way top from the side nor tell it from a solid one.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sweptbox.drawing.shapes import PIXELS_PER_BATCH, Shapes
from sweptbox.levels.description import Flags, Floats, Integers

ViewName = Literal["above", "side", "angle"]

VIEW_ANGLES = {"above": (0, 90), "side": (0, 0), "angle": (30, 35)}  # yaw to the right and pitch upward, in degrees
TOWARD_LIGHT = (0.25, 0.85, 0.46)  # right, up and near
SHADOW_BRIGHTNESS = 0.45
FULL_BRIGHTNESS = 1.05
OUTLINE_WHITENESS = 0.5  # how far an outline goes from its face's colour to white
PLANES_PER_PIXEL = 64  # faces whose planes are closer than this allows have no outline between them
MIN_FACE_AREA = 1e-9  # in pixels; a smaller face is seen edge on


class Projection(NamedTuple):
    """A parallel projection. From above, a level reads as its grid does: x to the right, and the other axis down."""

    world_axes: Floats  # (3, 3) the world's unit vectors right, up and near
    view_axes: Floats  # (3, 3) those of the picture: right, down and away
    corner: Floats = np.zeros(3)  # the top left of the picture, along `view_axes`
    scale: float = 1.0  # pixels per unit

    @classmethod
    def for_view(cls, up: Floats, view: ViewName) -> Self:
        world_axes = np.insert(np.eye(3)[up == 0], 1, up, axis=0)
        angles = np.radians(VIEW_ANGLES[view])
        sin_yaw, sin_pitch = np.sin(angles).round(15)  # so that quarter turns are exact
        cos_yaw, cos_pitch = np.cos(angles).round(15)
        right, near = np.array([(cos_yaw, 0, -sin_yaw), (sin_yaw, 0, cos_yaw)]) @ world_axes
        down = near * sin_pitch - up * cos_pitch
        away = -near * cos_pitch - up * sin_pitch
        return cls(world_axes, np.array([right, down, away]))

    def project(self, points: Floats) -> Floats:
        """Returns points of the world as x, y and depth, in pixels."""
        return (np.asarray(points) @ self.view_axes.T - self.corner) * self.scale

    def pixels(self, points: Floats) -> Floats:
        """Returns points of the world as x and y, in pixels."""
        return self.project(points)[..., :2]

    def brightness(self, normals: Floats) -> Floats:
        """Returns how much light faces get, from their normals along `view_axes`."""
        toward_light = self.view_axes @ (TOWARD_LIGHT @ self.world_axes)
        facing = np.maximum(normals @ toward_light, 0)
        brightness: Floats = SHADOW_BRIGHTNESS + (FULL_BRIGHTNESS - SHADOW_BRIGHTNESS) * facing
        return brightness


class Faces(NamedTuple):
    """Projected faces: parallelograms in x, y and depth, in pixels. A sphere is a square that faces the eye."""

    centres: Floats  # (n, 3)
    half_axes: Floats  # (n, 2, 3)
    normals: Floats  # (n, 3) toward the eye
    shape_indices: Integers  # the shape that each belongs to
    is_sphere: Flags

    @classmethod
    def visible(cls, shapes: Shapes, projection: Projection) -> Self:
        """Returns those faces of some shapes that are turned toward the eye."""
        half_axes = shapes.half_axes @ projection.view_axes.T * projection.scale
        radii = np.linalg.norm(half_axes[shapes.is_sphere, 0], axis=1)
        half_axes[shapes.is_sphere] = radii[:, None, None] * np.diag([1, 1, 0])
        # Across each of a box's three axes, the nearer face, which the other two axes span
        centres = projection.project(shapes.centres)[:, None] - half_axes * np.sign(half_axes[:, :, 2:])
        face_axes = half_axes[:, [(1, 2), (2, 0), (0, 1)]]
        normals = np.cross(face_axes[:, :, 0], face_axes[:, :, 1])
        is_seen = np.abs(normals[:, :, 2]) > MIN_FACE_AREA
        shape_indices = np.nonzero(is_seen)[0]
        normals = normals[is_seen]
        normals *= -np.sign(normals[:, 2:]) / np.linalg.norm(normals, axis=1, keepdims=True)
        return cls(centres[is_seen], face_axes[is_seen], normals, shape_indices, shapes.is_sphere[shape_indices])

    def pixel_count(self, size: tuple[int, int]) -> float:
        """Returns at most how many pixels it takes to fill them in a picture, counting those that are filled again."""
        (x0, y0), (x1, y1) = self.half_axes[:, :, :2].transpose(1, 2, 0)
        return float(np.minimum(4 * np.abs(x0 * y1 - x1 * y0), size[0] * size[1]).sum())


class DepthBuffer:
    """For each pixel, the index of the nearest face (or -1) and its depth."""

    def __init__(self, size: tuple[int, int], faces: Faces) -> None:
        width, height = size
        self.depth = np.full((height, width), np.inf, np.float32)
        self.faces = np.full((height, width), -1, np.int32)
        middles = faces.centres[:, 0]
        half_widths = np.abs(faces.half_axes[:, :, 0]).sum(axis=1)
        for face_indices, columns in _pixels_in_ranges(middles - half_widths, middles + half_widths, width):
            self._fill_columns(faces, face_indices, columns)

    def _fill_columns(self, faces: Faces, face_indices: Integers, columns: Integers) -> None:
        """Fills one column of pixels of each face. Walls are upright, so they have fewer columns than rows."""
        height, width = self.depth.shape
        centres = faces.centres[face_indices]
        normals = faces.normals[face_indices]
        is_sphere = faces.is_sphere[face_indices]
        half_axes = faces.half_axes[face_indices, :, :2]
        x_offsets = columns + 0.5 - centres[:, 0]

        # Where the column crosses the two pairs of sides. One pair may be upright, and then bounds nothing.
        with np.errstate(divide="ignore", invalid="ignore"):
            slopes = half_axes[:, :, 1] / half_axes[:, :, 0]
            middles = slopes * x_offsets[:, None]
            half_heights = np.abs(half_axes[:, ::-1, 1] - slopes * half_axes[:, ::-1, 0])
            top = np.fmax(*(middles - half_heights).T)
            bottom = np.fmin(*(middles + half_heights).T)
        half_chords = np.sqrt(np.maximum(half_axes[:, 0, 0] ** 2 - x_offsets**2, 0))
        top = np.where(is_sphere, -half_chords, top)
        bottom = np.where(is_sphere, half_chords, bottom)

        gradients = -normals[:, :2] / normals[:, 2:]  # of depth, along x and y
        depths_at_row_0 = centres[:, 2] + gradients[:, 0] * x_offsets + gradients[:, 1] * (0.5 - centres[:, 1])
        for index, rows in _pixels_in_ranges(centres[:, 1] + top, centres[:, 1] + bottom, height):
            depths = depths_at_row_0[index] + gradients[index, 1] * rows
            if is_sphere.any():  # a sphere bulges from its square toward the eye
                squared_bulges = half_chords[index] ** 2 - (rows + 0.5 - centres[index, 1]) ** 2
                depths -= np.where(is_sphere[index], np.sqrt(np.maximum(squared_bulges, 0)), 0)
            pixels = rows * width + columns[index]
            depths = depths.astype(np.float32)
            np.minimum.at(self.depth.ravel(), pixels, depths)
            is_nearest = depths == self.depth.ravel()[pixels]
            self.faces.ravel()[pixels[is_nearest]] = face_indices[index[is_nearest]]


def _pixels_in_ranges(lows: Floats, highs: Floats, size: int) -> Iterator[tuple[Integers, Integers]]:
    """Yields, in batches, every pixel whose centre is in one of some ranges: the index of the range, and the pixel."""
    starts, ends = np.ceil(np.array([lows, highs]) - 0.5).clip(0, size).astype(np.int64)
    counts = np.maximum(ends - starts, 0)
    cuts = np.searchsorted(counts.cumsum(), np.arange(PIXELS_PER_BATCH, counts.sum(), PIXELS_PER_BATCH))
    for batch in np.split(np.arange(len(counts)), cuts):
        indices = np.repeat(batch, counts[batch])
        yield indices, np.arange(len(indices)) + np.repeat(ends[batch] - counts[batch].cumsum(), counts[batch])


class Rendering(NamedTuple):
    """A picture of some shapes, with what it takes to outline it and to lay it over another."""

    colours: NDArray[np.float32]  # (height, width, 3)
    depth: NDArray[np.float32]  # (height, width), infinite where there is nothing
    surface_ids: Integers  # (height, width) equal where no outline is wanted, and 0 where there is nothing

    def image(self) -> Image.Image:
        return Image.fromarray(self.colours.clip(0, 255).astype(np.uint8))

    def depth_at(self, x: float, y: float) -> float:
        """Returns the depth at a pixel, which is infinite outside the picture."""
        height, width = self.depth.shape
        return float(self.depth[int(y), int(x)]) if 0 <= x < width and 0 <= y < height else np.inf

    def outline(self, line_width: int, strength: float = 1) -> None:
        """Lightens the pixels that are within `line_width` of another surface."""
        is_edge: Flags = np.zeros(self.surface_ids.shape, bool)
        for ids, marked in (self.surface_ids, is_edge), (self.surface_ids.T, is_edge.T):  # down, and then across
            differs = ids[line_width:] != ids[:-line_width]
            marked[line_width:] |= differs
            marked[:-line_width] |= differs
        self.colours[is_edge] += (255 - self.colours[is_edge]) * (OUTLINE_WHITENESS * strength)


def render(shapes: Shapes, projection: Projection, size: tuple[int, int], *, merge_flush: bool = False) -> Rendering:
    """Renders shapes with light. With `merge_flush`, faces of one colour in one plane count as one surface."""
    faces = Faces.visible(shapes, projection)
    buffer = DepthBuffer(size, faces)
    # Each table by face gets one more item at its end, which the index -1 of an empty pixel finds.
    face_colours = shapes.colours[faces.shape_indices]
    lit_colours = face_colours * projection.brightness(faces.normals)[:, None]
    colours = np.vstack([lit_colours, np.zeros(3)]).astype(np.float32)[buffer.faces]

    rows, columns = np.nonzero(np.append(faces.is_sphere, False)[buffer.faces])
    spheres = buffer.faces[rows, columns]
    points = np.column_stack([columns + 0.5, rows + 0.5, buffer.depth[rows, columns]])
    sphere_normals = (points - faces.centres[spheres]) / faces.half_axes[spheres, 0, :1]
    colours[rows, columns] = face_colours[spheres] * projection.brightness(sphere_normals)[:, None]

    distances = (faces.centres * faces.normals).sum(axis=1, keepdims=True)
    owners = face_colours if merge_flush else faces.shape_indices
    keys = np.column_stack([faces.normals * 1000, distances * PLANES_PER_PIXEL, owners]).round()
    surface_ids = np.unique(keys + 0.0, axis=0, return_inverse=True)[1].ravel() + 1  # adding 0.0 turns -0.0 into it
    return Rendering(colours, buffer.depth, np.append(surface_ids, 0).astype(np.int32)[buffer.faces])
