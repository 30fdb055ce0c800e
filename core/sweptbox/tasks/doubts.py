"""Warnings about bodies that cannot do in an episode what their author will expect."""

from collections.abc import Collection, Mapping

from sweptbox.definitions.bodies import takes_inputs
from sweptbox.definitions.values import EVERY_LAYER
from sweptbox.levels.description import listed
from sweptbox.simulation.layers import names_in
from sweptbox.simulation.templates import Template


def _reports(body: Template, id: str, other: Template) -> bool:
    mask = set(names_in(body.mask))
    layers = set(names_in(other.layer))
    notices = bool(mask and layers and (mask & layers or EVERY_LAYER in mask | layers))
    return body.events and notices and id not in body.extras.ignore


def doubts(bodies: Mapping[str, Template], driven: Collection[str], advice: str, *, either: bool) -> list[str]:
    """Finds hazards that report none of the `driven` bodies, and players that are not among those.

    With `either`, it is enough that one of them reports the hazard.
    """
    silent = [
        id
        for id, body in bodies.items()
        if "hazard" in names_in(body.layer)
        and id not in driven
        and not any(_reports(body, it, bodies[it]) or (either and _reports(bodies[it], id, body)) for it in driven)
    ]
    idle = [id for id, body in bodies.items() if takes_inputs(body.controller) and id not in driven]
    sentences = {
        "These bodies are on the layer hazard but can never report the player, so they are harmless: {}. "
        "Set events to true, with a mask that has the player's layer.": silent,
        "These players stand idle, since no action drives them: {}. " + advice: idle,
    }
    return [sentence.format(listed(ids)) for sentence, ids in sentences.items() if ids]
