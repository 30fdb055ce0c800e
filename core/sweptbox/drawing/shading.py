"""Paints shapes with light and outlines."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sweptbox.drawing.lens import Lens
from sweptbox.drawing.raster import DepthBuffer, Faces
from sweptbox.drawing.shapes import Shapes
from sweptbox.levels.description import Flags, Floats, Integers

AMBIENT = 0.45  # the share of light that a face in shadow has
OUTLINE_WHITE = 0.5  # how far an outline goes from its face's colour to white
PLANE_STEPS = 64  # to a pixel; faces nearer to one plane than this have no line between them


class Layer(NamedTuple):
    """A picture of some shapes."""

    colours: NDArray[np.float32]  # (height, width, 3)
    depth: NDArray[np.float32]  # (height, width), infinite where there is nothing
    planes: Integers  # (height, width) equal where no line is wanted, and 0 where there is nothing

    def image(self) -> Image.Image:
        return Image.fromarray(self.colours.clip(0, 255).astype(np.uint8))

    def depth_at(self, x: float, y: float) -> float:
        height, width = self.depth.shape
        return float(self.depth[int(y), int(x)]) if 0 <= x < width and 0 <= y < height else np.inf

    def outline(self, pen: int, strength: float = 1) -> None:
        """Lightens the pixels within `pen` of another plane."""
        edges: Flags = np.zeros(self.planes.shape, bool)
        for planes, marked in (self.planes, edges), (self.planes.T, edges.T):
            differs = planes[pen:] != planes[:-pen]
            marked[pen:] |= differs
            marked[:-pen] |= differs
        self.colours[edges] += (255 - self.colours[edges]) * (OUTLINE_WHITE * strength)


def lit(normals: Floats, lens: Lens) -> Floats:
    """How much light faces with these normals get."""
    light: Floats = AMBIENT + (1.05 - AMBIENT) * np.maximum(normals @ lens.light, 0)
    return light


def paint(shapes: Shapes, lens: Lens, size: tuple[int, int], *, merged: bool = False) -> Layer:
    """Paints shapes. If they are `merged`, flush faces of one colour have no line between them."""
    faces = Faces.of(lens.see(shapes))
    buffer = DepthBuffer(size, faces)
    own = shapes.colours[faces.shapes]
    colours = np.vstack([own * lit(faces.normals, lens)[:, None], np.zeros(3)]).astype(np.float32)[buffer.faces]
    rows, columns = np.nonzero(np.append(faces.is_sphere, False)[buffer.faces])
    spheres = buffer.faces[rows, columns]
    outward = np.column_stack([columns + 0.5, rows + 0.5, buffer.depth[rows, columns]]) - faces.middles[spheres]
    colours[rows, columns] = own[spheres] * lit(outward / faces.arms[spheres, 0, :1], lens)[:, None]
    distances = (faces.middles * faces.normals).sum(axis=1, keepdims=True)
    owners = own if merged else faces.shapes
    keys = np.column_stack([faces.normals * 1000, distances * PLANE_STEPS, owners]).round()
    planes = np.unique(keys + 0.0, axis=0, return_inverse=True)[1].ravel() + 1
    return Layer(colours, buffer.depth, np.append(planes, 0).astype(np.int32)[buffer.faces])
