"""The ids of a scene's bodies: choosing them, and sharing their map with results."""

from collections.abc import Container, Sequence

from sweptbox.errors import Conflict


class IdMap:
    """A result's map from ids to rows. A scene holds it weakly for a moment, to learn whether a result still has it."""

    __slots__ = ("__weakref__", "rows")

    def __init__(self, rows: dict[str, int]) -> None:
        self.rows = rows


def choose_ids(
    wanted: Sequence[str | None], live: Container[str], generated: int, leaving: Container[str] = ()
) -> tuple[list[str], int]:
    """Returns the wanted ids with one generated for each None, and the number in the last that was generated.

    `generated` is that number so far. Those of the `live` ids that are in `leaving` count as free.
    """
    taken: set[str] = set()
    for name in filter(None, wanted):
        if name in taken or (name in live and name not in leaving):
            raise Conflict(f"id: there is already a body {name!r}; choose another id, or leave it out")
        taken.add(name)
    ids = []
    for id in wanted:
        while id is None:
            generated += 1
            name = f"body_{generated}"
            if name not in taken and (name not in live or name in leaving):
                id = name
        ids.append(id)
    return ids, generated
