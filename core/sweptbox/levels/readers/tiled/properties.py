"""Tiled's custom properties: their types, and the defaults that a project gives their classes."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sweptbox.definitions.bodies import MAX_DATA_DEPTH
from sweptbox.levels.readers.fields import Reference

Classes = dict[str, dict[str, Any]]  # for each custom class, the defaults of its members


@dataclass(frozen=True, eq=False)
class ClassValue(Mapping[str, Any]):
    """The value of a property whose type is a class.

    A map holds only the members that were changed, and JSON holds them without their types. `classes` has the rest,
    and is looked in only when a member is read, since classes may hold each other many times over.
    """

    kind: str
    members: Mapping[str, Any]
    classes: Classes | None = None

    @property
    def _defaults(self) -> Mapping[str, Any]:
        return (self.classes or {}).get(self.kind, {})

    def __iter__(self) -> Iterator[str]:
        yield from self.members
        yield from (name for name in self._defaults if name not in self.members)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"a {self.kind or 'class'}"

    def __getitem__(self, name: str) -> Any:
        default = self._defaults.get(name)
        value = self.members[name] if name in self.members else self._defaults[name]
        if isinstance(default, Reference) and type(value) is int:
            return Reference(value or None)
        if isinstance(default, ClassValue) and isinstance(value, Mapping):
            changed = value.members if isinstance(value, ClassValue) else value
            value = ClassValue(default.kind, {**default.members, **changed})
        return _with_classes(value, self.classes or {})


def _with_classes(value: Any, classes: Classes) -> Any:
    if isinstance(value, list):
        return [_with_classes(item, classes) for item in value]
    return ClassValue(value.kind, value.members, classes) if isinstance(value, ClassValue) else value


def with_defaults(properties: Mapping[str, Any], kind: str, classes: Classes) -> Mapping[str, Any]:
    """Returns the properties of a thing of some class, with that class's defaults and those of their own classes."""
    if not classes:
        return properties
    defaults = {name: value for name, value in classes.get(kind, {}).items() if value != ""}
    return {name: _with_classes(value, classes) for name, value in (defaults | dict(properties)).items()}


def by_name(properties: Any, depth: int = 0) -> Any:
    """Takes a list of properties for a table by name, which they were already before version 1.2."""
    if isinstance(properties, list) and all(isinstance(entry, dict) for entry in properties):
        return {str(entry.get("name")): _typed_value(entry, depth) for entry in properties}
    return properties or {}


def _typed_value(entry: Mapping[str, Any], depth: int) -> Any:
    """Returns a property's value as its type says, since XML holds only text. One that is not of its type stays."""
    if depth > MAX_DATA_DEPTH:
        raise ValueError(f"a property is nested more than {MAX_DATA_DEPTH} deep")
    value = entry.get("value")
    kind = entry.get("type")
    if kind == "class":
        members = by_name(value, depth + 1)
        name = entry.get("propertytype") or entry.get("propertyType") or ""
        return ClassValue(str(name), members if isinstance(members, dict) else {})
    if kind == "list" and isinstance(value or [], list):
        return [_typed_value(item, depth + 1) if isinstance(item, dict) else item for item in value or []]
    if isinstance(value, str):
        with suppress(ValueError, KeyError):
            if kind in ("int", "object"):
                value = int(value)
            elif kind == "float":
                value = float(value)
            elif kind == "bool":
                value = {"true": True, "false": False}[value]
    return Reference(value or None) if kind == "object" and type(value) is int else value


def from_lua_value(value: Any) -> Any:
    """Returns a property of the Lua export, in which a reference is `{ id = 7 }` and a class or a list is a table."""
    if not isinstance(value, dict):
        return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
    if value.keys() == {"id"} and isinstance(value["id"], int | float) and value["id"] % 1 == 0:
        return Reference(int(value["id"]) or None)
    if value and all(isinstance(key, int) for key in value):
        return [from_lua_value(item) for item in value.values()]
    return {str(name): from_lua_value(item) for name, item in value.items()}
