"""Saves frames as an animated GIF."""

import os
from collections.abc import Iterable

from PIL import Image

from sweptbox.definitions.values import Array
from sweptbox.errors import InvalidInput

SHORTEST_FRAME = 20  # milliseconds: browsers slow a GIF with shorter ones right down


def save_gif(frames: Iterable[Array], path: str | os.PathLike[str], fps: float = 60) -> None:
    """Writes `rgb_array` frames as a looping GIF that plays at their true speed, dropping some above 50 a second."""
    if not fps > 0:
        raise InvalidInput("fps must be above zero")
    images: list[Image.Image] = []
    starts = [0]
    end = 0
    for number, frame in enumerate(frames):
        if getattr(frame, "ndim", 0) != 3:
            raise InvalidInput(f'frames[{number}] is not a picture; make the environment with render_mode="rgb_array"')
        start = end
        end = 10 * round(100 * (number + 1) / fps)  # a GIF counts hundredths of a second
        if not images or start - starts[-1] >= SHORTEST_FRAME:
            starts.append(start)
            images.append(Image.fromarray(frame).quantize(64))
    if not images:
        raise InvalidInput("frames is empty")
    durations = [max(stop - start, SHORTEST_FRAME) for start, stop in zip(starts[1:], [*starts[2:], end], strict=True)]
    images[0].save(path, "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0)
