"""Shows an environment as a picture or as text."""

import numpy as np
from PIL import Image

from sweptbox.pictures import OUTSIDE, draw
from sweptbox.tasks.courses import BORDER, Course
from sweptbox.tasks.kernels import state
from sweptbox.world import World

LONGEST = 640  # pixels
PLAYER = 127  # no kind has this value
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


def frame_size(courses: list[Course]) -> tuple[int, int]:
    """Chooses one width and height for all the courses, as a video needs."""
    spans = [(course.cells.shape - 2 * BORDER[::-1]) * course.table.records["cell_size"][0, ::-1] for course in courses]
    # Codecs want even sides.
    height, width = (2 * max(1, round(LONGEST / 2 * max(span[axis] / span.max() for span in spans))) for axis in (0, 1))
    return width, height


def picture(world: World, size: tuple[int, int]) -> Image.Image:
    drawn, frame = draw(world, longest=LONGEST), Image.new("RGB", size, OUTSIDE)
    drawn.thumbnail(frame.size)
    frame.paste(drawn, ((frame.width - drawn.width) // 2, (frame.height - drawn.height) // 2))
    return frame


def text(world: World, course: Course) -> str:
    cells, kinds, player = course.cells.copy(), course.table["kinds"][0], course.table.records["player"][0]
    colliders = world.simulation.scene["colliders"].take(np.arange(len(kinds)))
    for slot in kinds.nonzero()[0]:
        if colliders[slot]["active"]:
            cells[course.cells_of(colliders[slot])] = kinds[slot]
    cells[course.cells_of(colliders[player])] = PLAYER
    rows = cells[BORDER[1] : -BORDER[1], BORDER[0] : -BORDER[0]].tolist()
    return "".join("".join(map(MARKS.__getitem__, row)) + "\n" for row in rows)
