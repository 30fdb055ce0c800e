"""Resolves the names in a level's effects and parents, where a legend's one id may stand for many bodies."""

from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.effects import EFFECT_FIELDS, MAX_TARGETS
from sweptbox.errors import InvalidLevel
from sweptbox.kernels.data.behaviours import MAX_ANCESTORS
from sweptbox.levels.body_copies import BodyCopies
from sweptbox.levels.description import Floats, Integers, Spawn, layer_names, quote

Namesakes = Mapping[str, list[int]]
"""For each id that several bodies have asked for, their places among the level's bodies."""


def find_namesakes(wanted: Sequence[str], kinds: Integers) -> Namesakes:
    """Groups the bodies by the id that their prototypes would like, and returns the groups of two or more."""
    groups: dict[str, list[int]] = {}
    for place in np.flatnonzero(np.array(list(map(bool, wanted)), bool)[kinds]).tolist():
        groups.setdefault(wanted[kinds[place]], []).append(place)
    return {id: places for id, places in groups.items() if len(places) > 1}


def target_all_namesakes(copies: BodyCopies, namesakes: Namesakes) -> BodyCopies:
    """Returns the bodies with each effect on a shared id repeated for all that share it, as the cells of a door do."""
    widened: dict[str, list[str]] = {}  # for each shared id, the targets that stand for all that share it

    def ids_for(target: str) -> list[str]:
        if target not in widened:
            places = namesakes.get(target, ())
            layers = [copies.models[copies.kinds[place]].layer for place in places]
            ids = [
                copies.ids[place]
                for place, layer in zip(places, layers, strict=True)
                if target not in layer_names(layer)
            ]
            is_needed = len(ids) < len(places) or target in ids or not places
            widened[target] = list(dict.fromkeys([target] * is_needed + ids))
        return widened[target]

    def widen(body: Body) -> Body:
        changes = {}
        for field in EFFECT_FIELDS:
            effects = getattr(body, field) or {}
            if shared := [target for target in effects if target in namesakes]:
                changes[field] = {id: effect for target, effect in effects.items() for id in ids_for(target)}
                if len(changes[field]) > MAX_TARGETS:
                    raise InvalidLevel(
                        f"{field}: {len(namesakes[shared[0]]):,} bodies share the id {quote(shared[0])}, and an effect "
                        f"has at most {MAX_TARGETS} targets; put them on a layer of that name"
                    )
        return body.model_copy(update=changes) if changes else body

    models = list(map(widen, copies.models))
    return BodyCopies(models, copies.kinds, copies.ids, copies.places, list(map(widen, copies.others)))


def _nearest(points: Floats, candidates: Floats) -> Integers:
    """Returns the place of the candidate that is nearest to each point, and of the first if several are as near."""
    tree = shapely.STRtree(np.asarray(shapely.points(candidates[:, :2])))
    flat = shapely.points(points[:, :2])
    bound = np.linalg.norm(points - candidates[tree.nearest(flat)], axis=1)  # the tree knows nothing of z
    point, candidate = tree.query(flat, "dwithin", bound * 1.001 + 1e-6)
    order = np.lexsort((candidate, np.linalg.norm(points[point] - candidates[candidate], axis=1), point))
    nearest: Integers = candidate[order][np.unique(point[order], return_index=True)[1]]
    return nearest


def attach_children(copies: BodyCopies, spawns: Sequence[Spawn], namesakes: Namesakes, dimensions: int) -> BodyCopies:
    """Returns the bodies with each child attached to the nearest that shares its parent's id.

    An editor's object with no `offset` gets the one that leaves it where it is drawn. A tile cannot be drawn on its
    parent, so it gets none. `spawns` has each model's.
    """
    positions = copies.vectors(dimensions)[0]
    kinds = copies.kinds.tolist()
    parents = {place: parent for place, kind in enumerate(kinds) if (parent := copies.models[kind].parent)}
    choosing: dict[str, list[int]] = {}
    for place, parent in parents.items():
        if parent in namesakes and spawns[kinds[place]].fields.get("parent") == parent:  # and not a field's reference
            choosing.setdefault(parent, []).append(place)
    for parent, children in choosing.items():
        candidates = namesakes[parent]
        for place, nearest in zip(children, _nearest(positions[children], positions[candidates]), strict=True):
            parents[place] = copies.ids[candidates[nearest]]

    position_of = dict(zip(copies.ids, positions, strict=True))
    parent_of = {copies.ids[place]: parent for place, parent in parents.items()}
    for body in copies.others:
        position_of[str(body.id)] = body.position or 0.0
        parent_of |= {str(body.id): body.parent} if body.parent else {}

    def attached(place: int) -> Body:
        body: Body = copies.models[kinds[place]]
        root = parents[place]
        for _ in range(MAX_ANCESTORS):  # the scene refuses a longer chain, or a parent that is missing
            root = parent_of.get(root, root)
        offset = body.offset
        if offset is None and spawns[kinds[place]].origin is not None:
            offset = tuple((positions[place] - position_of.get(root, 0.0)).tolist())
        return body.model_copy(update={"parent": parents[place], "offset": offset})

    # Each child gets a model of its own. Its key is negative, and so is no other body's.
    keys = [-1 - place if place in parents else kind for place, kind in enumerate(kinds)]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    models = [attached(-1 - key) if key < 0 else copies.models[key] for key in numbers]
    return BodyCopies(models, np.array([numbers[key] for key in keys]), copies.ids, copies.places, copies.others)
