"""Shows an environment as a picture or as text."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from sweptbox.pictures import OUTSIDE, draw
from sweptbox.runtime.tables import Array
from sweptbox.simulation.sensor_setup import BY_LAYER, SCENERY
from sweptbox.tasks.courses import BORDER, Courses, cells_under
from sweptbox.tasks.kernels import state
from sweptbox.world import World

LONGEST = 640  # pixels
PLAYER = 126  # no kind has this value
MARKS = {
    state.EMPTY: ".",
    state.SOLID: "#",
    state.PARTIAL: "=",
    state.LOOSE: "b",
    state.COIN: "o",
    state.HAZARD: "^",
    state.GOAL: "G",
    PLAYER: "P",
}
COLOUR_MARKS = dict(zip((*SCENERY, *BY_LAYER.values()), ".#=.o^GP", strict=True))


def frame_size(spans: Array) -> tuple[int, int]:
    """Chooses one width and height for pictures of (n, 2) proportions, as a video needs. Codecs want even sides."""
    width, height = (2 * max(1, round(LONGEST / 2 * side)) for side in (spans / spans.max(1, keepdims=True)).max(0))
    return width, height


def picture(world: World, size: tuple[int, int]) -> Image.Image:
    drawn = draw(world, longest=LONGEST)
    frame = Image.new("RGB", size, OUTSIDE)
    drawn.thumbnail(frame.size)
    frame.paste(drawn, ((frame.width - drawn.width) // 2, (frame.height - drawn.height) // 2))
    return frame


def _lines(rows: Iterable[Iterable[str]]) -> str:
    return "".join("".join(row) + "\n" for row in rows)


def text(world: World, courses: Courses, row: int) -> str:
    """A compiled task's whole level, with a character for each cell."""
    cells = courses.cells(row).copy()
    kinds = courses.kinds[row].copy()
    course = courses.records[row]
    colliders = world.simulation.scene["colliders"].take(np.arange(len(kinds)))
    shown = kinds.nonzero()[0]
    firsts, lasts = cells_under(course, colliders["centre"], colliders["extent"])
    kinds[course["player"]] = PLAYER
    for slot in *shown[colliders["active"][shown]], course["player"]:
        left, top = firsts[slot].clip(0)
        right, bottom = (lasts[slot] + 1).clip(0)
        cells[top:bottom, left:right] = kinds[slot]
    rows = cells[BORDER[1] : -BORDER[1], BORDER[0] : -BORDER[0]].tolist()
    return _lines(map(MARKS.__getitem__, row) for row in rows)


def pixel_text(pixels: Array) -> str:
    """A character for each pixel: a star for a body whose layer has no mark of its own."""
    return _lines((COLOUR_MARKS.get(tuple(colour), "*") for colour in row) for row in pixels.tolist())
