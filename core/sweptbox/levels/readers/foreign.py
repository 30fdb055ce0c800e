"""Refuses the kinds of file that are often mistaken for levels, and would otherwise load as character grids."""

import posixpath
import re
import string
from typing import Any

from sweptbox.errors import InvalidLevel
from sweptbox.levels.readers.documents import Document

SAMPLE = 4000  # characters at the start of a text
EXPORT = "export it for Tiled or LDtk, or as CSV"
RAW = "download the raw file"
# How a file begins, what it then is, and what to do.
BEGINNINGS = [
    (re.compile(pattern), name, advice)
    for pattern, name, advice in [
        (r"version https://git-lfs\.", "a Git LFS pointer", "fetch the file itself with git lfs pull"),
        (r"(?:;.*\n\s*+)*+\[gd_(?:scene|resource)\b", "a Godot scene or resource", EXPORT),
        (r"(?is)(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+)*+<(?:!doctype\s++html|html)[\s>]", "a web page (HTML)", RAW),
        (r"%YAML\s|--- !u!", "YAML, such as a Unity scene", EXPORT),
        (r"(?:<\?xml[^>]*+>\s*+)?<level\s[^>]*width=", "an Ogmo level", EXPORT),
        (r'(?s:\{.*"resourceType"\s*+:\s*+"GM)|\{\s*+"\$GM', "a GameMaker room or resource", EXPORT),
    ]
]
# The keys that a JSON file has at its top, what it then is, and what to do.
KEYS = [
    ({"ogmoVersion"}, "an Ogmo level or project", EXPORT),
    ({"layers", "offsetX", "offsetY"}, "an Ogmo level", EXPORT),
    ({"maps"}, "a Tiled world", "load one of the maps that it lists"),
    ({"patterns"}, "a Tiled world", "load one of its maps"),
]
JSON_KEY = re.compile(r'[{,]\s*+"\w++"\s*+:')
SUFFIXES = {".tmx": "a Tiled map", ".tmj": "a Tiled map", ".ldtk": "an LDtk project", ".ldtkl": "an LDtk level"}
LETTERS_IN_PROSE = 14  # different ones; a grid has few


def refuse_by_beginning(document: Document) -> None:
    """Raises if a text begins as another program's file does."""
    sample = document.text[:SAMPLE].lstrip()
    for pattern, name, advice in BEGINNINGS:
        if pattern.match(sample):
            raise _refusal(document, name, advice)


def refuse_by_keys(document: Document, content: dict[str, Any]) -> None:
    """Raises if a JSON object has the keys of a format that is not supported."""
    for keys, name, advice in KEYS:
        if keys <= content.keys():
            raise document.error(f"this is {name}, which is not supported; {advice}")


def refuse_wrapped_json(document: Document) -> None:
    """Raises if a text that does not begin as JSON has some further on."""
    if JSON_KEY.search(document.text, 0, SAMPLE):
        name = "JSON behind a comment or in a code fence"
        raise _refusal(document, name, "remove what comes before and after the level")


def refuse_by_suffix(document: Document, format: str) -> None:
    """Raises if a file is named as an editor's, but its content is in another format."""
    expected = SUFFIXES.get(posixpath.splitext(document.path)[1].lower())
    if expected and format not in ("tiled", "ldtk"):
        content = "something else" if document.text.strip() else "nothing"
        raise _refusal(document, f"named as {expected}, but holds {content}", "save or download it again")


def refuse_prose(document: Document) -> None:
    """Raises if a text is mostly letters of many kinds, with spaces, in lines of differing length."""
    sample = document.text[:SAMPLE]
    if len(set(sample).intersection(string.ascii_lowercase)) < LETTERS_IN_PROSE:
        return
    letters = sum(map(sample.count, string.ascii_lowercase))
    words = sample.split()
    lines = [line for line in sample.split("\n") if line.strip()]
    is_ragged = len(lines) == 1 or 2 * len(set(map(len, lines))) > min(len(lines), 20)
    is_wordy = 2 * letters > sum(map(len, words)) and len(words) > len(lines)
    if is_wordy and is_ragged:
        raise _refusal(document, "prose or a program, not a level", "check that it is the right file")


def _refusal(document: Document, name: str, advice: str) -> InvalidLevel:
    return document.error(f'this is {name}; {advice}, or set format to "ascii" if it is a character grid')
