"""Parses literal Lua values that are assigned or returned. Nothing is ever run."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sweptbox.errors import InvalidLevel
from sweptbox.levels.description import quote
from sweptbox.levels.readers.documents import Document

TOKEN = re.compile(
    r"""(?:\s++|--\[(?P<depth>=*+)\[.*?\](?P=depth)\]|--(?!\[=*+\[)[^\n]*+)*+
    (?: (?P<name>[A-Za-z_][A-Za-z0-9_]*+)
      | (?P<number>0[xX][0-9a-fA-F]++|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)(?![\w.])
      | (?P<text>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')
      | (?P<long>\[(?P<level>=*+)\[.*?\](?P=level)\])
      | (?P<mark>--\[|\[=*+\[|.)
      | (?P<end>\Z))""",
    re.VERBOSE | re.DOTALL,
)
CONSTANTS = {"true": True, "false": False, "nil": None}
DEEPEST = 64
CELLS = re.compile(r"(\s*+[0-9][0-9,\s]*+)\}")
ESCAPE = re.compile(r"\\(.)", re.DOTALL)
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class Token(NamedTuple):
    kind: str
    text: str
    offset: int


class Parser:
    """Parses one document. A table becomes a dict, in which items without a key are numbered from 1.

    A table of whole numbers under the key `data` stays text.
    """

    def __init__(self, document: Document) -> None:
        self.document = document
        self.offset = 0
        self.token = self._scan()

    def assignments(self) -> Iterator[tuple[Token, Any]]:
        """Yields the name and the value of each assignment in the file."""
        while self.token.kind != "end":
            self._skip("local")
            if self.token.kind != "name":
                raise self._unexpected("a name")
            name = self._take()
            self._expect("=")
            yield name, self._value(0)
            self._skip(";")

    def returned(self) -> Any:
        """Returns the value of a file that is one `return`."""
        self._expect("return")
        value = self._value(0)
        self._skip(";")
        if self.token.kind != "end":
            raise self._unexpected("the end")
        return value

    def _cells(self) -> str | None:
        """Returns the inside of a table of whole numbers as text, or None. A layer has too many to parse singly."""
        found = CELLS.match(self.document.text, self.offset) if self.token.text == "{" else None
        if not found:
            return None
        self.offset = found.end()
        self._take()
        return found[1]

    def _value(self, depth: int) -> Any:
        if depth > DEEPEST:
            raise self.document.error("its tables nest too deeply; flatten them", offset=self.token.offset)
        if self._skip("{"):
            return self._table(depth + 1)
        sign = -1 if self._skip("-") else 1
        kind, text, _ = self.token
        if kind == "number":
            value: Any = sign * _number(text)
        elif sign > 0 and kind in ("text", "long"):
            value = _unescape(text[1:-1]) if kind == "text" else text.strip("[=]")
        elif sign > 0 and text in CONSTANTS:
            value = CONSTANTS[text]
        else:
            raise self._unexpected("a literal value")
        self._take()
        return value

    def _table(self, depth: int) -> dict[Any, Any]:
        table = {}
        count = 0
        while not self._skip("}"):
            start = self.token
            if start.kind == "name" and start.text not in CONSTANTS:
                key: Any = self._take().text
                self._expect("=")
            elif self._skip("["):
                key = self._value(depth)
                self._expect("]")
                self._expect("=")
            else:
                count += 1
                key = count
            if isinstance(key, dict) or key in table:
                raise self.document.error("a key is a table, or is given twice; give it once", offset=start.offset)
            cells = self._cells() if key == "data" else None
            table[key] = cells or self._value(depth)
            if not (self._skip(",") or self._skip(";") or self.token.text == "}"):
                raise self._unexpected('"," or "}"')
        return table

    def _scan(self) -> Token:
        found = TOKEN.match(self.document.text, self.offset)
        assert found and found.lastgroup  # the last two choices match anything
        self.offset = found.end()
        return Token(found.lastgroup, found[found.lastgroup], found.start(found.lastgroup))

    def _take(self) -> Token:
        taken = self.token
        self.token = self._scan()
        return taken

    def _skip(self, text: str) -> bool:
        """Takes the next token if it has this text, and returns whether it did."""
        if self.token.text != text:
            return False
        self._take()
        return True

    def _expect(self, text: str) -> None:
        if not self._skip(text):
            raise self._unexpected(quote(text))

    def _unexpected(self, wanted: str) -> InvalidLevel:
        found = quote(self.token.text) if self.token.text else "the end"
        problem = f"expected {wanted} but found {found}; Lua is never run, so write only literal values"
        return self.document.error(problem, offset=self.token.offset)


def _unescape(text: str) -> str:
    return ESCAPE.sub(lambda found: ESCAPES.get(found[1], found[1]), text)


def _number(text: str) -> float:
    try:
        return float.fromhex(text) if text[:2] in ("0x", "0X") else float(text)
    except OverflowError:
        return math.inf
