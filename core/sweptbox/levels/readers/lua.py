"""Reads Lua entity tables: `_1 = {c = 2, _1 = {t = "Transform", v = {...}}, _2 = {t = "Collision", v = {...}}}`."""

import re
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, ValidationError

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.values import Flag, Fraction, NonNegative, Number
from sweptbox.errors import describe_error
from sweptbox.levels.description import LevelDescription, Shape, Spawn, quote
from sweptbox.levels.readers.documents import Document, EditorModel
from sweptbox.levels.readers.lua_syntax import Parser
from sweptbox.levels.spawns import PLAYER

NUMBERED = re.compile(r"_?[0-9]+")


def _as_tuple(*names: str) -> BeforeValidator:
    """Returns a validator that takes `{x = 1, y = 2}` or `{1, 2}` for a tuple."""

    def items(table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        if len(table) != len(names) or not (table.keys() == set(names) or table.keys() == {*range(1, len(names) + 1)}):
            raise ValueError(f"give {', '.join(names)}")
        return tuple(table.get(name, table.get(place)) for place, name in enumerate(names, 1))

    return BeforeValidator(items)


Pair = Annotated[tuple[Number, Number], _as_tuple("x", "y")]


class Component(EditorModel):
    model_config = ConfigDict(extra="allow")  # so that what is not understood can be reported


class Transform(Component):
    box: Annotated[tuple[Number, Number, NonNegative, NonNegative], _as_tuple("l", "t", "w", "h")]
    rotation: Number = 0


class Collision(Component):
    fixed: Flag = False


class Rigid(Component):
    vel: Pair = (0, 0)
    acc: Pair = (0, 0)
    friction: Annotated[Fraction | tuple[Fraction, Fraction], _as_tuple("x", "y")] = 1


class Movement(Component):
    speed: NonNegative | None = None
    acceleration: NonNegative | None = Field(None, alias="run_acceleration")
    jump_height: NonNegative | None = None


class Entity(Component):
    transform: Transform | None = None
    collision: Collision | None = None
    rigid: Rigid | None = Field(None, validation_alias=AliasChoices("rigid", "rigidbody"))
    movement: Movement | None = None


def read(document: Document, source: LevelSource, limits: Limits) -> LevelDescription:
    """Reads a file of entities."""
    if document.is_lua_table:
        raise document.error("this is a Lua module, and neither Tiled's Lua export nor assignments of entities")
    level = LevelDescription("lua", advice="give an entity a Transform and a Collision with fixed = true")
    entities = _entities(document, level)
    marked = any(entity.collision for entity in entities.values())
    level.solid_from = "The entities whose Collision is fixed." if marked else "Every entity's box."
    if not marked and entities:
        level.warn("No entity has a Collision component, so every box was taken as solid.")
    for name, entity in entities.items():
        if not entity.transform or (marked and not entity.collision):
            level.warn("Entities without a Transform or a Collision were left out: {}.", name)
        else:
            _add_entity(name, entity, entity.transform, level)
    return level


def _add_entity(name: str, entity: Entity, transform: Transform, level: LevelDescription) -> None:
    """Adds an entity to the level, as a solid or as a body."""
    left, top, width, height = transform.box
    label = f"the entity {name}"
    centre = (left + width / 2, top + height / 2)
    shape = Shape.box(*transform.box)
    if transform.rotation:
        level.warn("Rotations were taken as degrees about the centre of the box: {}.", name)
        shape = Shape.box(-width / 2, -height / 2, width, height).moved(*centre, transform.rotation)
    if not entity.collision or entity.collision.fixed:
        if entity.rigid or entity.movement:
            level.warn("These entities are solids, so their Rigid and Movement were ignored: {}.", name)
        level.shapes.append(shape._replace(label=label))
        return
    fields: dict[str, Any] = {"size": (width, height), "rotation": transform.rotation or None}
    if rigid := entity.rigid:
        fields |= {"velocity": rigid.vel, "acceleration": rigid.acc, "damping": rigid.friction}
    if entity.movement:
        fields["controller"] = entity.movement.model_dump(include=set(Movement.model_fields), exclude_none=True)
    level.spawns.append(Spawn(PLAYER if entity.movement else "body", fields, centre, label=label))


def _entities(document: Document, level: LevelDescription) -> dict[str, Entity]:
    """Parses the file, and returns its entities by the names that they are assigned to."""
    entities = {}
    declared = None
    for (_, name, offset), value in Parser(document).assignments():
        if name == "entities":
            if isinstance(value, dict):
                raise document.error("entities must be a count; assign each entity to _1, _2 and so on", offset=offset)
            declared = value
        elif not NUMBERED.fullmatch(name):
            level.warn("Assignments that are not entities were ignored: {}.", quote(name))
        elif name in entities:
            raise document.error(f"{name[:64]} is assigned twice; number each entity once", offset=offset)
        else:
            try:
                entities[name] = _entity(name[:64], value, level)
            except ValueError as error:
                problem = describe_error(error) if isinstance(error, ValidationError) else error
                raise document.error(f"{name[:64]}: {problem}", offset=offset) from None
    if declared is not None and declared != len(entities):
        level.warn(f"The count in entities is not the {len(entities):,} that are there; the file may be cut short.")
    return entities


def _entity(name: str, table: Any, level: LevelDescription) -> Entity:
    """Checks the table of an entity, and warns of the components and fields that mean nothing here."""
    parts: list[Any] = [part for key, part in table.items() if key != "c"] if isinstance(table, dict) else [table]
    if not all(isinstance(part, dict) and isinstance(part.get("t"), str) for part in parts):
        raise ValueError('write an entity as a table of components such as _1 = {t = "Transform", v = {...}}')
    components = {part["t"].lower(): part.get("v") or {} for part in parts}
    if table.get("c", len(components)) != len(components) or len(parts) != len(components):
        level.warn("These entities repeat a component, or do not have as many as their c says: {}.", name)
    entity = Entity.model_validate(components)
    for kind, component in entity:
        if isinstance(component, Component):
            unknown = [f"{kind}.{field}" for field in component.model_extra or ()]
        else:
            unknown = [] if component is None or kind == "render" else [kind]
        for field in unknown:
            level.warn("These components and fields mean nothing here and were ignored: {}.", quote(field))
    return entity
