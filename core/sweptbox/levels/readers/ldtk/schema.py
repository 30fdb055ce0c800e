"""The parts of an LDtk project that bear on collision. A field that older versions lack has a default."""

from typing import Any

from pydantic import Field

from sweptbox.definitions.levels import Many
from sweptbox.levels.readers.documents import Coordinate, EditorModel, Extent, Natural, Side


class Value(EditorModel):
    value: int | None = None  # at first implied by the order
    identifier: str | None = None
    group: int | None = Field(None, alias="groupUid")


class ValueGroup(EditorModel):
    uid: int | None = None
    identifier: str | None = None


class LayerDefinition(EditorModel):
    uid: int | None = None
    identifier: str = ""
    values: Many[Value] = Field((), alias="intGridValues")
    groups: Many[ValueGroup] = Field((), alias="intGridValuesGroups")
    pivot_x: Coordinate = Field(0, alias="tilePivotX")
    pivot_y: Coordinate = Field(0, alias="tilePivotY")


class EntityDefinition(EditorModel):
    uid: int | None = None
    width: Extent = 0
    height: Extent = 0
    pivot_x: Coordinate = Field(0, alias="pivotX")
    pivot_y: Coordinate = Field(0, alias="pivotY")
    tags: Many[str] = ()


class TileTag(EditorModel):
    name: str = Field("", alias="enumValueId")
    tiles: Many[int] = Field((), alias="tileIds")


class TilesetDefinition(EditorModel):
    uid: int | None = None
    identifier: str = ""
    size: Extent = Field(0, alias="tileGridSize")
    tags: Many[TileTag] = Field((), alias="enumTags")


class Definitions(EditorModel):
    layers: Many[LayerDefinition] = ()
    entities: Many[EntityDefinition] = ()
    tilesets: Many[TilesetDefinition] = ()


class EntityField(EditorModel):
    identifier: str = Field(alias="__identifier")
    value: Any = Field(None, alias="__value")


class GridPoint(EditorModel):
    cx: Coordinate
    cy: Coordinate


class Entity(EditorModel):
    identifier: str = Field(alias="__identifier")
    iid: str = ""
    definition: int | None = Field(None, alias="defUid")
    px: tuple[Coordinate, Coordinate]
    pivot: tuple[Coordinate, Coordinate] | None = Field(None, alias="__pivot")
    width: Extent | None = None
    height: Extent | None = None
    tags: Many[str] | None = Field(None, alias="__tags")
    fields: Many[EntityField] = Field((), alias="fieldInstances")


class SparseCell(EditorModel):
    place: Natural = Field(alias="coordId")
    v: int = Field(ge=-1, lt=2**31)


class Tile(EditorModel):
    px: tuple[Coordinate, Coordinate]
    id: int | None = Field(None, alias="t")


class Layer(EditorModel):
    identifier: str = Field(alias="__identifier")
    type: str = Field(alias="__type")
    definition: int | None = Field(None, alias="layerDefUid")
    tileset: int | None = Field(None, alias="__tilesetDefUid")
    columns: Natural = Field(alias="__cWid")
    rows: Natural = Field(alias="__cHei")
    size: Side = Field(alias="__gridSize")
    total_x: Coordinate | None = Field(None, alias="__pxTotalOffsetX")
    total_y: Coordinate | None = Field(None, alias="__pxTotalOffsetY")
    own_x: Coordinate = Field(0, alias="pxOffsetX")
    own_y: Coordinate = Field(0, alias="pxOffsetY")
    dense: Any = Field(None, alias="intGridCsv")
    sparse: Many[SparseCell] | None = Field(None, alias="intGrid")
    tiles: Many[Any] = Field((), alias="gridTiles")
    auto_tiles: Many[Any] = Field((), alias="autoLayerTiles")
    entities: Many[Entity] = Field((), alias="entityInstances")


class Tiles(EditorModel):
    tiles: Many[Tile]


class Level(EditorModel):
    width: Extent = Field(0, alias="pxWid")
    height: Extent = Field(0, alias="pxHei")
    external: str | None = Field(None, alias="externalRelPath")
    layers: Many[Layer] | None = Field(None, alias="layerInstances")


class ProjectWorld(EditorModel):
    levels: Many[dict[str, Any]] = ()  # only the one that is loaded is checked


class Project(ProjectWorld):
    worlds: Many[ProjectWorld] | None = None
    defs: Definitions | None = None
