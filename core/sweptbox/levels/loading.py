"""Loads a level: has a reader describe it, compiles that to edges, boxes and bodies, and reports on it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sweptbox.collector import pause_gc
from sweptbox.definitions.levels import Report
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.settings import Settings
from sweptbox.levels import advice
from sweptbox.levels.body_copies import BodyCopies
from sweptbox.levels.boxes import Boxes, report_with_boxes
from sweptbox.levels.description import Flags, Floats, LevelDescription, Rect, bounding_rect
from sweptbox.levels.files import LevelInput, level_source
from sweptbox.levels.spawns import make_bodies

NEARLY_FULL = 0.9  # of a level's area


@dataclass(frozen=True)
class LoadedLevel:
    """All that a world needs of a level."""

    edges: Floats
    """(n, 4) as x0, y0, x1, y1; the outward normal is along (dy, -dx). The solid ones form closed loops."""
    one_way: Flags
    """(n,)."""
    boxes: Boxes
    """The merged boxes of a level with height."""
    bodies: BodyCopies
    """The level's own, with ids, and then those of the `bodies` option as they were given."""
    report: Report
    _smaller_player: Callable[[], str]

    @property
    def smaller_player(self) -> str:
        """An option to offer if the player starts inside a solid, or "" if there is none."""
        return self._smaller_player()


@pause_gc()
def load_level(level: LevelInput, options: Mapping[str, Any], *, settings: Settings, limits: Limits) -> LoadedLevel:
    """Loads a level. A str is its text, bytes are a file or a zip, and a path is read with its companions."""
    # Imported here so that a world with no level never pays for the readers.
    from sweptbox.levels.box_compiler import compile_boxes
    from sweptbox.levels.compiler import compile_edges
    from sweptbox.levels.readers.formats import read

    description, source = read(level_source(level, options, limits), limits)
    boxes, source = compile_boxes(description, source, settings, limits)
    edges, one_way = compile_edges(description, settings, limits)
    solid = edges[: len(edges) - np.count_nonzero(one_way)]
    bodies = make_bodies(description, source, settings.dimensions, limits)
    bounds = _bounds(description, bodies)
    if not len(edges) and not len(boxes):
        full_stop = "" if description.advice.endswith("}") else "."  # none after an option, which is to be pasted
        description.warn(f"The level has no solids: {description.advice}{full_stop}")
    if description.guessed and _area(solid) > NEARLY_FULL * bounds[2] * bounds[3]:
        description.warn(
            "The solids fill over 90% of the level, so they may be a floor or a backdrop: set solid_layers."
        )
    if description.format in advice.TOP_DOWN_FORMATS and any((settings.gravity or ())[:2]):
        description.warn("This level is seen from above, but its bodies will fall: give the world no gravity.")
    if len(boxes):
        advice.advise_on_player_in_3d(description, source, bodies, boxes, settings.up)
    else:
        advice.advise_on_player(description, source, bodies, solid, bounds)
    objects = tuple(description.list_left_out())
    guesses = description.list_guesses()
    report = Report(
        description.format,
        bounds,
        len(edges),
        description.solid_from,
        description.warnings,
        objects=objects,
        guesses=guesses,
        unused_keys=description.unused_keys,
    )
    description.release()
    smaller_player = partial(advice.smaller_player, description.cell, source, report.warnings)
    return LoadedLevel(edges, one_way, boxes, bodies, report_with_boxes(report, boxes), smaller_player)


def _bounds(level: LevelDescription, bodies: BodyCopies) -> Rect:
    """Returns the extent that the file declares, or the box around the solids, or else that around the bodies."""
    if level.frame:
        left, top, width, height = level.frame
    else:
        points = [point for shape in level.shapes for point in shape.points]
        points = points or [(body.position[0], body.position[1]) for body in bodies if body.position]
        left, top, width, height = bounding_rect(points or [(0, 0)])
    return float(left), float(top), float(width), float(height)


def _area(edges: Floats) -> float:
    """Returns the area inside closed loops of edges."""
    return float(((edges[:, 0] + edges[:, 2]) * (edges[:, 3] - edges[:, 1])).sum() / 2)
