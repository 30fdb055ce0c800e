"""`sweptbox replay`: plays a replay, says whether it runs as recorded, and draws it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ImageOps
from tqdm import tqdm

from sweptbox import Replay, World
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.values import Array
from sweptbox.drawing.gif import save_gif
from sweptbox.drawing.palette import OUTSIDE
from sweptbox.errors import Conflict, InvalidInput
from sweptbox.pictures import ViewName, default_bounds, sketch
from sweptbox.replay import OTHER_PHYSICS
from sweptbox_server.cli.printing import print_line

Place = tuple[object, ...]
FRAME_SECONDS = 1 / 30
MAX_FRAMES = 900  # A longer replay gets fewer for each second.
FRAME_PIXELS = 640  # Along the longer side


def play(path: Path, limits: Limits, gif: Path | None, view: ViewName | None) -> bool:
    """Plays the replay in a file, and prints how it went. Returns whether that is as it was recorded."""
    if gif and gif.suffix.lower() != ".gif":
        raise InvalidInput(f"--gif: give a path that ends in .gif, not {gif}")
    try:
        limits.check("max_replay_bytes", path.stat().st_size, f"bytes in {path}")
        replay = Replay(path, limits)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read ({error.strerror})") from None
    print_line("steps", f"{len(replay):,}, from tick {replay.world.tick}")
    if not replay.same_physics:
        print_line("warning", OTHER_PHYSICS)
    playback = replay.playback()
    difference = None
    try:
        while not playback.is_over:
            playback.advance()
    except Conflict as error:
        difference = str(error)
    print_line("result", difference or f"it runs as recorded, to tick {playback.world.tick}")
    if gif:
        _draw(replay, playback.seconds_played, gif, view)
        print_line("picture", gif)
    return difference is None


def _draw(replay: Replay, seconds: float, path: Path, view: ViewName | None) -> None:
    """Saves the first seconds of a replay as a GIF that plays at their true speed."""
    frame_seconds = max(FRAME_SECONDS, seconds / MAX_FRAMES)
    frames = _frames(replay, frame_seconds, view)
    shown = tqdm(frames, total=1 + math.ceil(seconds / frame_seconds), unit=" frames", leave=False, disable=None)
    try:
        save_gif(shown, path, 1 / frame_seconds)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written ({error.strerror})") from None


def _frames(replay: Replay, frame_seconds: float, view: ViewName | None) -> Iterator[Array]:
    """Yields pictures of one size. The camera shows each level as it begins, or else all that happens without one."""
    bounds: dict[Place, Array] = {}
    for world in _moments(replay, frame_seconds):
        place = _place_of(world)
        if place not in bounds or not world.report:
            corners = np.concatenate([default_bounds(world), bounds.get(place, default_bounds(world))])
            bounds[place] = np.array([corners.min(axis=0), corners.max(axis=0)])
    size = None
    for world in _moments(replay, frame_seconds):
        image = sketch(world, longest=FRAME_PIXELS, view=view, bounds=bounds[_place_of(world)]).image
        size = size or image.size
        yield np.asarray(ImageOps.pad(image, size, color=OUTSIDE))


def _moments(replay: Replay, frame_seconds: float) -> Iterator[World]:
    """Yields the world at even times, up to the end or the first difference."""
    playback = replay.playback()
    frame = 0
    with suppress(Conflict):
        while not playback.is_over:
            ticks_to_frame = round((frame * frame_seconds - playback.seconds_played) / playback.world.settings.dt)
            if ticks_to_frame > 0:
                playback.advance(ticks_to_frame)
            else:
                yield playback.world
                frame += 1
    yield playback.world


def _place_of(world: World) -> Place:
    """Returns what tells apart the levels of a replay, for the camera."""
    report = world.report
    return world.settings.dimensions, report and report.bounds, report and report.box_bounds
