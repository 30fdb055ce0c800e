"""The arrays of a local world's verbs, to and from the rows of a request."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sweptbox.definitions.queries import Hit, RayHits
from sweptbox.errors import InvalidInput

Floats = NDArray[np.float64]


def rows(**columns: ArrayLike) -> list[dict[str, Any]]:
    """The fields of each item, from an (n, dimensions) array for each field."""
    try:
        lists = [np.asarray(column, float).tolist() for column in columns.values()]
        return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
    except (TypeError, ValueError):
        raise InvalidInput(f"{' and '.join(columns)}: give arrays of the same shape, (n, dimensions)") from None


def stacked(vectors: Iterable[Any], dimensions: int) -> Floats:
    """Stacks vectors as (n, dimensions), read-only because writing would change nothing on the server."""
    array = np.array(list(vectors), float).reshape(-1, dimensions)
    array.flags.writeable = False
    return array


def ray_hits(answers: Sequence[Sequence[Hit]], ends: Floats) -> RayHits:
    """Gathers the answers to ray queries into arrays."""
    hits = [
        found[0] if found else Hit(None, np.inf, end, end * 0, False) for found, end in zip(answers, ends, strict=True)
    ]
    return RayHits(
        np.array([hit.fraction for hit in hits], float),
        stacked((hit.point for hit in hits), ends.shape[-1]),
        stacked((hit.normal for hit in hits), ends.shape[-1]),
        np.array([hit.inside for hit in hits], bool),
        [hit.body for hit in hits],
    )
