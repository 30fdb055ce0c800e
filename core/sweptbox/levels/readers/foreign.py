"""Recognises text that is plainly no level of ours, which would otherwise load as a character grid."""

import posixpath
import re
import string
from typing import Any

from sweptbox.errors import InvalidLevel
from sweptbox.levels.readers.documents import Document

SAMPLE = 4000
EXPORT = "export it for Tiled or LDtk, or as CSV"
RAW = "download the raw file"
ALONE = "remove what comes before and after the level"
# How a file begins, what it then is, and what to do.
BEGINNINGS = [
    (r"version https://(?:git-lfs|hawser)\.", "a Git LFS pointer", "fetch the file itself with git lfs pull"),
    (r"(?:;.*\n\s*+)*+(?:\[gd_(?:scene|resource)\b|\[node name=|config_version=)", "a Godot scene or resource", EXPORT),
    (
        r"(?is:(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+)*+<(?:!doctype\s++html|html|head|body)[\s>])",
        "a web page (HTML)",
        RAW,
    ),
    (r"(?:HTTP/[\d.]++ )?[45]\d\d:? [A-Z][a-z]++ ?[A-Za-z ]*+\n?\Z", "a web server's error message", RAW),
    (r"%YAML\s|--- !u!", "YAML, such as a Unity scene", EXPORT),
    (r"(?:<\?xml[^>]*+>\s*+)?<level\s[^>]*width=", "an Ogmo level", EXPORT),
    (r"(?:<\?xml[^>]*+>\s*+)?<SokobanLevels\b", "a Sokoban collection in XML (SLC)", "save it as text (XSB or SOK)"),
    (r'(?s:\{.*"resourceType"\s*+:\s*+"GM)|\{\s*+"\$GM', "a GameMaker room or resource", EXPORT),
    (r'(?://.*\n\s*+)*+\{\s*+"\w++" "', "a Quake map", EXPORT),
    (r'tile_set: "', "a Defold tile map", EXPORT),
    (r"\[header\]\s*+width=", "a Flare map", "load the Tiled map that it was exported from"),
    (r"pico-8 cartridge", "a PICO-8 cartridge", EXPORT),
    (r"\{\\rtf\d|%PDF-\d", "a formatted document (RTF or PDF)", "save it as plain text"),
    (
        r"""\[\s*+(?:\[\s*+[-\d]++\s*+,|\{\s*+"|"[^"\n]*+"\s*+,|-?\d++\s*+,)""",
        "a JSON array",
        "write its rows as lines",
    ),
]
# What text may hold anywhere, if it is in none of the formats.
CONTENTS = [
    (r"(?m)^```[\w ]*+\n(?s:.*)^```\s*+$|\A\s*+```[a-z]++\n", "text in a Markdown code fence, such as JSON", ALONE),
    (r'[{,]\s*+"\w++"\s*+:', "JSON behind a comment or other text", ALONE),
    (r"\{\s*+'\w++'\s*+:", "a Python dict, or JSON with single quotes", "write it as JSON"),
    (r'<map\s++\w++=["\']', "a Tiled map's XML behind a comment or other text", ALONE),
    (r'<[A-Za-z][\w:-]*+\s++[\w:-]++="|</[A-Za-z][\w:-]{2,}+>', "XML or HTML, and no Tiled map", EXPORT),
    (r"(?m)^<{7} \w(?s:.*)^={7}$", "a file with a Git merge conflict", "resolve that"),
]
# The keys that a JSON file has at its top.
KEYS = [
    ({"ogmoVersion"}, "an Ogmo level or project", EXPORT),
    ({"layers", "offsetX", "offsetY"}, "an Ogmo level", EXPORT),
    ({"maps"}, "a Tiled world", "load one of the maps that it lists"),
    ({"patterns"}, "a Tiled world", "load one of its maps"),
    ({"folders"}, "a Tiled project", "load one of its maps, with this as a companion"),
    ({"tileSize", "mapWidth", "layers"}, "a Sprite Fusion map", EXPORT),
    ({"tileswide", "layers"}, "a Pyxel Edit map", EXPORT),
    ({"uniqueIdentifer"}, "LDtk's Super Simple Export", "load the .ldtk file, or one of the export's CSV files"),
]
SUFFIXES = {".tmx": "a Tiled map", ".tmj": "a Tiled map", ".ldtk": "an LDtk project", ".ldtkl": "an LDtk level"}
LETTERS_IN_PROSE = 14  # different ones; a grid has few


def refuse_by_beginning(document: Document) -> None:
    sample = document.text[:SAMPLE].lstrip()
    for pattern, name, advice in BEGINNINGS:
        if re.match(pattern, sample):
            raise _refusal(document, name, advice)


def refuse_by_content(document: Document) -> None:
    for pattern, name, advice in CONTENTS:
        if re.search(pattern, document.text[:SAMPLE]):
            raise _refusal(document, name, advice)


def refuse_by_keys(document: Document, content: dict[str, Any]) -> None:
    for keys, name, advice in KEYS:
        if keys <= content.keys():
            raise document.error(f"this is {name}, which is not supported; {advice}")


def refuse_by_suffix(document: Document, found: str) -> None:
    """An editor's file must be in an editor's format."""
    expected = SUFFIXES.get(posixpath.splitext(document.path)[1].lower())
    if expected and found not in ("tiled", "ldtk"):
        what = "something else" if document.text.strip() else "nothing"
        raise _refusal(document, f"named as {expected}, but holds {what}", "save or download it again")


def refuse_prose(document: Document) -> None:
    """Sentences and programs are mostly letters of many kinds, with spaces, in lines of differing length."""
    sample = document.text[:SAMPLE]
    letters = [letter for letter in sample if letter in string.ascii_lowercase]
    lines = [line for line in sample.split("\n") if line.strip()]
    ragged = len(lines) == 1 or 2 * len(set(map(len, lines))) > min(len(lines), 20)
    wordy = 2 * len(letters) > len("".join(sample.split())) and len(sample.split()) > len(lines)
    if len(set(letters)) >= LETTERS_IN_PROSE and wordy and ragged:
        raise _refusal(document, "prose or a program, not a level", "check that it is the right file")


def _refusal(document: Document, name: str, advice: str) -> InvalidLevel:
    return document.error(f'this is {name}; {advice}, or set format to "ascii" if it is a character grid')
