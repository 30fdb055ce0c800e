"""Works on trees of arrays: an array, or a dict of trees. It needs no engine."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from sweptbox.definitions.spaces import AnySpace, Space, Tree
from sweptbox.definitions.values import Array
from sweptbox.errors import InvalidInput

Members = int | Mapping[str, int]
"""How many rows each world has in the arrays of a tree: the same in all, or a number for each team."""


def map_tree(function: Callable[..., Any], tree: Tree, *others: Tree) -> Tree:
    """Applies a function to each array of a tree, and to the same part of each other tree. None stays None."""
    if isinstance(tree, dict):
        return {key: map_tree(function, part, *(other[key] for other in others)) for key, part in tree.items()}
    return None if tree is None else function(tree, *others)


def named_leaves(tree: Tree, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each array of a tree with its path, such as "terms/goal"."""
    if isinstance(tree, dict):
        for key, part in tree.items():
            yield from named_leaves(part, f"{prefix}/{key}" if prefix else key)
    elif tree is not None:
        yield prefix, tree


def take_rows(tree: Tree, rows: Any) -> Tree:
    """Indexes the first axis of each array."""
    if isinstance(tree, dict):
        return {key: take_rows(part, rows) for key, part in tree.items()}
    return tree[rows]


def take_worlds(tree: Tree, where: Array) -> Tree:
    """Returns the rows of the worlds of a (worlds,) mask. An array has its rows world by world, as many for each."""
    return map_tree(lambda array: array[where.repeat(len(array) // len(where))], tree)


def map_space(
    function: Callable[[Space, Any, int, str], Any], space: AnySpace, tree: Tree, members: Members, name: str
) -> Tree:
    """Calls `function(space, array, members, name)` for each array, and refuses a tree whose keys differ."""
    if space.kind != "Dict":
        assert isinstance(members, int)
        return function(space, tree, members, name)
    if not isinstance(tree, Mapping) or tree.keys() != space.spaces.keys():
        found = f"one with {list(tree)!r:.200}" if isinstance(tree, Mapping) else type(tree).__name__
        raise InvalidInput(f"{name}: give a dict with the keys {list(space.spaces)}, not {found}")
    mapped = {}
    for key, part in space.spaces.items():
        part_members = members if isinstance(members, int) else members[key]
        mapped[key] = map_space(function, part, tree[key], part_members, f"{name}[{key!r}]")
    return mapped
