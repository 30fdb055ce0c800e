"""Splits a file that holds several levels, so that loading all of them parses the whole only once."""

import json
from collections.abc import Callable
from typing import NamedTuple

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.levels.readers import sokoban, vox
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.formats import identify
from sweptbox.levels.readers.ldtk import schema

PER_LEVEL_KEYS = ("levels", "worlds", "toc")  # the parts of an LDtk project that grow with its levels


class Collection(NamedTuple):
    """The levels of one file, in the order in which the option `level` counts them."""

    names: list[str]
    """The name of each. The level of a file that can hold only one has the name ""."""
    source_of: Callable[[int], LevelSource]
    """Returns the level of an index, which loads as it does from the whole file."""


def split_levels(source: LevelSource, limits: Limits) -> Collection:
    """Returns the levels of a file. They keep its options, except for `level`."""
    found, document, unwrapped = identify(source, limits)
    split = SPLITTERS.get(found)
    collection = split(document, unwrapped.model_copy(update={"level": None})) if split and document else None
    if collection and collection.names:
        return collection
    return Collection([""], lambda _: source)


def _split_ldtk(document: Document, source: LevelSource) -> Collection:
    """Makes each level of each world a project of its own, with the definitions that they share."""
    project = document.check(schema.Project, document.json)
    entries = [entry for world in (project, *(project.worlds or ())) for entry in world.levels]
    shared = {key: value for key, value in document.json.items() if key not in PER_LEVEL_KEYS}

    def source_of(index: int) -> LevelSource:
        external = entries[index].get("externalRelPath")
        companions = document.find(external, source) if isinstance(external, str) else []
        text = json.dumps(shared | {"levels": [entries[index]]})
        return source.model_copy(update={"source": text, "files": {name: source.files[name] for name in companions}})

    return Collection([str(entry.get("identifier", "")) for entry in entries], source_of)


def _split_sokoban(document: Document, source: LevelSource) -> Collection:
    boards = sokoban.split_boards(document)

    def source_of(index: int) -> LevelSource:
        title, lines_before, rows = boards[index]
        text = "\n" * lines_before + f"{rows}\nTitle: {title}"  # so that an error names the line of the whole file
        return source.model_copy(update={"source": text, "format": "sokoban"})

    return Collection([title for title, _, _ in boards], source_of)


def _split_vox(document: Document, source: LevelSource) -> Collection:
    count = vox.count_levels(document)
    names = [str(index) for index in range(count)] if count > 1 else []
    return Collection(names, lambda index: source.model_copy(update={"level": index}))


SPLITTERS = {"ldtk": _split_ldtk, "sokoban": _split_sokoban, "vox": _split_vox}
