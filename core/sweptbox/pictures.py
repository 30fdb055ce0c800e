"""Draws a picture of a world, in 2D or 3D."""

from typing import get_args

from PIL import Image

from sweptbox.definitions.values import Array
from sweptbox.drawing.picture_2d import bounds_2d, draw_2d
from sweptbox.drawing.picture_3d import bounds_3d, draw_3d
from sweptbox.drawing.rasteriser import ViewName
from sweptbox.drawing.shapes import Sketch
from sweptbox.errors import InvalidInput
from sweptbox.world import World

__all__ = ["Sketch", "ViewName", "default_bounds", "draw", "sketch"]

MAX_SUPERSAMPLED_SIDE = 2048  # pixels; up to here a picture is drawn at twice its size and reduced


def draw(world: World, *, longest: int = 1280, view: ViewName | None = None) -> Image.Image:
    """Returns an RGB picture, `longest` pixels along its longer side or as many as the world's limits allow.

    `view` is how a 3D world is seen: by default at an "angle", or along z if its level is flat. From "above" and from
    the "side", what would hide the player is cut away. A 2D world looks the same in all.
    """
    return sketch(world, longest=longest, view=view).image


def sketch(world: World, *, longest: int = 1280, view: ViewName | None = None, bounds: Array | None = None) -> Sketch:
    """Returns the picture that `draw` gives, with a function from points of the world to its pixels.

    `bounds` holds the camera still: it is what `default_bounds` gave at some earlier moment.
    """
    if view not in (None, *get_args(ViewName)):
        raise InvalidInput(f"view: {view!r} is not known; give above, side or angle")
    longest = max(1, min(longest, world.limits.max_picture_pixels))
    supersampling = 2 if longest <= MAX_SUPERSAMPLED_SIDE else 1
    if world.settings.dimensions == 3:
        return draw_3d(world, longest, supersampling, view, bounds)
    return draw_2d(world, longest, supersampling, bounds)


def default_bounds(world: World) -> Array:
    """Returns the low and high corner of what a picture shows: the level, and the bodies near it."""
    return bounds_3d(world) if world.settings.dimensions == 3 else bounds_2d(world)
