"""Fills pixels: those inside an outline, and those of boxes and spheres, of which the nearest wins."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from sweptbox.drawing.shapes import Shapes
from sweptbox.levels.description import Flags, Floats, Integers

AT_A_TIME = 100_000  # crossings or pixels, which bounds the memory
LEAST_AREA = 1e-9  # in pixels; a smaller face is seen edge on


def solid_pixels(edges: Floats, width: int, height: int) -> Image.Image:
    """The pixels whose centres are in a solid: along each row, the edges crossed so far do not add up to zero."""
    start, end = np.ceil(edges[:, 1::2] - 0.5).clip(0, height).astype(np.int64).T
    columns = np.ceil(edges[:, 0::2] - 0.5).clip(0, width).astype(np.int64)
    steps = np.zeros((height + 1, width + 1), np.int32)
    upright = columns[:, 0] == columns[:, 1]  # these cost the same however tall they are
    np.add.at(steps, (start[upright], columns[upright, 0]), 1)
    np.add.at(steps, (end[upright], columns[upright, 0]), -1)
    np.cumsum(steps, axis=0, out=steps)
    slanted = np.flatnonzero(~upright & (start != end))
    counts = np.abs(end - start)
    for batch in np.array_split(slanted, 1 + counts[slanted].sum() // AT_A_TIME):
        edge = np.repeat(batch, counts[batch])
        rows = np.maximum(start, end)[edge] + np.arange(len(edge)) - np.repeat(counts[batch].cumsum(), counts[batch])
        x0, y0, x1, y1 = edges[edge].T
        across = np.ceil(x0 + (rows + 0.5 - y0) / (y1 - y0) * (x1 - x0) - 0.5).clip(0, width).astype(np.int64)
        np.add.at(steps, (rows, across), np.sign(end[edge] - start[edge]).astype(np.int32))
    return Image.fromarray(np.cumsum(steps, axis=1, out=steps)[:height, :width] != 0)


class Faces(NamedTuple):
    """Parallelograms as x and y in pixels, and a depth. A sphere is a square that faces the eye."""

    middles: Floats  # (n, 3)
    arms: Floats  # (n, 2, 3)
    normals: Floats  # (n, 3) toward the eye
    shapes: Integers  # the shape that each belongs to
    is_sphere: Flags

    @classmethod
    def of(cls, shapes: Shapes) -> Self:
        """The faces that are turned to the eye, of shapes that are measured in pixels."""
        arms = shapes.arms.copy()
        arms[shapes.is_sphere] = np.linalg.norm(arms[shapes.is_sphere, 0], axis=1)[:, None, None] * np.diag([1, 1, 0])
        sides = arms[:, [(1, 2), (2, 0), (0, 1)]]
        normals = np.cross(sides[:, :, 0], sides[:, :, 1])
        middles = shapes.centres[:, None] - arms * np.sign(arms[:, :, 2:])
        seen = np.abs(normals[:, :, 2]) > LEAST_AREA
        owners = np.nonzero(seen)[0]
        normals = normals[seen]
        normals *= -np.sign(normals[:, 2:]) / np.linalg.norm(normals, axis=1, keepdims=True)
        return cls(middles[seen], sides[seen], normals, owners, shapes.is_sphere[owners])

    def pixel_count(self, size: tuple[int, int]) -> float:
        """At most how many pixels of a picture they cover, counting those that are covered again."""
        (x0, y0), (x1, y1) = self.arms[:, :, :2].transpose(1, 2, 0)
        return float(np.minimum(4 * np.abs(x0 * y1 - x1 * y0), size[0] * size[1]).sum())


class DepthBuffer:
    """For each pixel, the nearest face (or -1) and its depth."""

    def __init__(self, size: tuple[int, int], faces: Faces) -> None:
        self.depth = np.full(size[::-1], np.inf, np.float32)
        self.faces = np.full(size[::-1], -1, np.int32)
        middles = faces.middles[:, 0]
        reach = np.abs(faces.arms[:, :, 0]).sum(axis=1)
        for face, columns in _ranges(middles - reach, middles + reach, size[0]):
            self._fill_columns(faces, face, columns)

    def _fill_columns(self, faces: Faces, face: Integers, columns: Integers) -> None:
        """Fills a column of pixels of each face. Walls are upright, so they have fewer columns than rows."""
        height, width = self.depth.shape
        middles = faces.middles[face]
        normals = faces.normals[face]
        is_sphere = faces.is_sphere[face]
        across = columns + 0.5 - middles[:, 0]
        arms = faces.arms[face, :, :2]
        # Where the column crosses the two pairs of sides. One pair may be upright, and then bounds nothing.
        with np.errstate(divide="ignore", invalid="ignore"):
            slopes = arms[:, :, 1] / arms[:, :, 0]
            centres = slopes * across[:, None]
            halves = np.abs(arms[:, ::-1, 1] - slopes * arms[:, ::-1, 0])
            top = np.fmax(*(centres - halves).T)
            bottom = np.fmin(*(centres + halves).T)
        chords = np.sqrt(np.maximum(arms[:, 0, 0] ** 2 - across**2, 0))
        top = np.where(is_sphere, -chords, top)
        bottom = np.where(is_sphere, chords, bottom)
        rates = -normals[:, :2] / normals[:, 2:]
        firsts = middles[:, 2] + rates[:, 0] * across + rates[:, 1] * (0.5 - middles[:, 1])  # the depth at row 0
        for span, rows in _ranges(middles[:, 1] + top, middles[:, 1] + bottom, height):
            depths = firsts[span] + rates[span, 1] * rows
            if is_sphere.any():
                rises = chords[span] ** 2 - (rows + 0.5 - middles[span, 1]) ** 2
                depths -= is_sphere[span] * np.sqrt(np.maximum(rises, 0))
            places = rows * width + columns[span]
            depths = depths.astype(np.float32)
            np.minimum.at(self.depth.ravel(), places, depths)
            won = depths == self.depth.ravel()[places]
            self.faces.ravel()[places[won]] = face[span[won]]


def _ranges(lows: Floats, highs: Floats, size: int) -> Iterator[tuple[Integers, Integers]]:
    """In batches, every pixel whose centre is in one of some ranges: the index of the range, and the pixel."""
    starts, ends = np.ceil(np.array([lows, highs]) - 0.5).clip(0, size).astype(np.int64)
    counts = np.maximum(ends - starts, 0)
    cuts = np.searchsorted(counts.cumsum(), np.arange(AT_A_TIME, counts.sum(), AT_A_TIME))
    for batch in np.split(np.arange(len(counts)), cuts):
        owners = np.repeat(batch, counts[batch])
        yield owners, np.arange(len(owners)) + np.repeat(ends[batch] - counts[batch].cumsum(), counts[batch])
