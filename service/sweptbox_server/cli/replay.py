"""`sweptbox replay`: plays a replay, says whether it runs as recorded, and draws it."""

import math
from collections.abc import Iterator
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
from sweptbox_server.cli.show import print_line

FRAME_SECONDS = 1 / 30
MAX_FRAMES = 900  # A longer replay gets fewer for each second.
FRAME_PIXELS = 640  # Along the longer side


def play(path: Path, limits: Limits, gif: Path | None, view: ViewName | None) -> bool:
    """Plays the replay in a file, and prints how it went. Returns whether that is as it was recorded."""
    try:
        limits.check("max_replay_bytes", path.stat().st_size, f"bytes in {path}")
        replay = Replay(path.read_bytes(), limits)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read ({error.strerror})") from None
    print_line("steps", f"{len(replay):,}, from tick {replay.world.tick}")
    if not replay.same_physics:
        print_line("warning", "it was recorded by other physics: another version or build of Sweptbox")
    playback = replay.playback()
    difference = None
    try:
        while not playback.is_over:
            playback.advance()
    except Conflict as error:
        difference = str(error)
    print_line("result", difference or f"it runs as recorded, to tick {playback.world.tick}")
    if gif:
        _draw(replay, playback.ticks_played, gif, view)
        print_line("picture", gif)
    return difference is None


def _draw(replay: Replay, ticks: int, path: Path, view: ViewName | None) -> None:
    """Saves the first ticks of a replay as a GIF that plays at their true speed."""
    dt = replay.world.settings.dt
    ticks_per_frame = max(round(FRAME_SECONDS / dt), math.ceil(ticks / MAX_FRAMES), 1)
    frames = _frames(replay, ticks_per_frame, view)
    shown = tqdm(frames, total=1 + ticks // ticks_per_frame, unit=" frames", leave=False, disable=None)
    try:
        save_gif(shown, path, 1 / (dt * ticks_per_frame))
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written ({error.strerror})") from None


def _frames(replay: Replay, ticks_per_frame: int, view: ViewName | None) -> Iterator[Array]:
    """Yields pictures of one size, up to the end or the first difference. The camera stays still within a level."""
    playback = replay.playback()
    world = playback.world
    bounds = default_bounds(world)
    image = sketch(world, longest=FRAME_PIXELS, view=view).image
    size = image.size
    yield np.asarray(image)
    has_differed = False
    while not (playback.is_over or has_differed):
        level_before = _level_extent(world)
        next_frame = playback.ticks_played + ticks_per_frame
        try:
            while playback.ticks_played < next_frame and not playback.is_over:
                playback.advance(next_frame - playback.ticks_played)
        except Conflict:
            has_differed = True
        if level_before is None or level_before != _level_extent(world):
            bounds = default_bounds(world)
        image = sketch(world, longest=FRAME_PIXELS, view=view, bounds=bounds).image
        yield np.asarray(ImageOps.pad(image, size, color=OUTSIDE))


def _level_extent(world: World) -> tuple[object, ...] | None:
    report = world.report
    return (world.settings.dimensions, report.bounds, report.box_bounds) if report else None
