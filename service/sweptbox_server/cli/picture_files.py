"""Names and saves the pictures of `show` and `check`."""

import itertools
import re
from contextlib import suppress
from pathlib import Path

from PIL.Image import Image

from sweptbox.errors import InvalidInput
from sweptbox_server.cli.choosing import ChosenLevel, Selection

SUFFIX = ".sweptbox.png"  # which no tile sheet has
UNSAFE = re.compile(r"[^\w-]+")
LONGEST_NAME = 40  # in characters, of up to four bytes each


class PictureFiles:
    """Gives each level of a command a picture of its own.

    An `output` that is a folder, or has no suffix, is where they go. Any other is the picture of a single level, and
    with several it is the beginning and the suffix of their names.
    """

    def __init__(self, selection: Selection) -> None:
        self._output = Path(selection.output or ".")
        self._is_folder = self._output.is_dir() or not self._output.suffix
        self._is_several = selection.is_several
        self._taken: set[str] = set()

    def save(self, picture: Image, level: ChosenLevel) -> Path:
        """Saves a level's picture, and returns its path."""
        path = self._choose_path(level)
        try:
            if self._is_folder:
                with suppress(FileExistsError):
                    self._output.mkdir(parents=True)
            picture.save(path)
        except (OSError, ValueError) as error:
            raise InvalidInput(f"{path} cannot be written ({error}); give --output a path ending in .png") from None
        return path

    def _choose_path(self, level: ChosenLevel) -> Path:
        stem = Path(level.file).stem
        if not self._is_several:
            return self._output / (stem + SUFFIX) if self._is_folder else self._output
        if level.name:
            stem += "." + UNSAFE.sub("_", level.name)[:LONGEST_NAME]
        numbered = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        stem = next(name for name in numbered if name.casefold() not in self._taken)  # some disks ignore case
        self._taken.add(stem.casefold())
        if self._is_folder:
            return self._output / (stem + SUFFIX)
        return self._output.with_stem(f"{self._output.stem}.{stem}")
