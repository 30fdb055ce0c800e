"""Loads a chosen level into a world of its own, with the settings that suit it."""

import dataclasses

from sweptbox import World
from sweptbox.definitions.levels import Report, has_height
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidInput
from sweptbox.levels.advice import TOP_DOWN_FORMATS
from sweptbox.levels.builtin import SETTINGS_3D
from sweptbox.levels.description import join_names
from sweptbox.levels.files import level_source
from sweptbox.levels.readers.formats import foreign_keys, identify
from sweptbox.simulation.effects import idle_effects
from sweptbox_server.games.choosing import ChosenLevel
from sweptbox_server.messages.game_config import pick

APPLIED_IN_CHOOSING = ("path", "level")
IDS_SHOWN = 10
NO_OVERLAP = "its mask must have the layer of a body, and one of the two must be a trigger"
IDLE_REASONS = {
    "on_enter": NO_OVERLAP,
    "on_exit": NO_OVERLAP,
    "on_hit": "its mask must have the layer of something that is no trigger, and an immovable trigger hits nothing",
}


def open_level(level: ChosenLevel, limits: Limits) -> tuple[World, Report]:
    """Loads a level into a new world.

    A level with height gets a 3D world. One that is seen from above gets no gravity, unless the options give some.
    """
    unopened = level.read()
    options = {key: value for key, value in pick(level.options, "level").items() if key not in APPLIED_IN_CHOOSING}
    settings = pick(level.options, "settings")
    try:
        source = level_source(unopened, options, limits)
        # A game's one legend serves all its formats.
        game_legend = level.config_options.get("legend")
        foreign = [key for key in foreign_keys(source, limits) if key in game_legend] if game_legend else []
        if foreign:
            legend = {key: entry for key, entry in source.legend.items() if key not in foreign}
            source = source.model_copy(update={"legend": legend})
        if has_height(source) and settings.get("dimensions") != 2:
            settings = SETTINGS_3D | settings
        if "gravity" not in settings and identify(source, limits)[0] in TOP_DOWN_FORMATS:
            settings["gravity"] = (0,) * settings.get("dimensions", 2)
        world = World(limits, **settings)
        report = world.load_level(source)
    except InvalidInput as error:
        if level.config.name:  # the fault may well be there
            raise type(error)(f"with {level.config.name}: {error}") from None
        raise
    return world, dataclasses.replace(
        report,
        warnings=(*report.warnings, *_warn_of_idle_effects(world)),
        unused_keys=(*report.unused_keys, *foreign),
    )


def _warn_of_idle_effects(world: World) -> list[str]:
    """Returns a warning for each kind of effect that some bodies have, and that nothing in the level can fire."""
    return [
        f"The {field} of {join_names(ids, IDS_SHOWN)} can never fire here: {IDLE_REASONS[field]}."
        for field, ids in idle_effects(world.simulation.scene).items()
    ]
