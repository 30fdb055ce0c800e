"""The parts of Tiled's JSON structure that bear on collision. XML is first put into the same shape."""

from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from sweptbox.definitions.levels import Many
from sweptbox.levels.readers.documents import Coordinate, EditorModel, Extent, Integer, Natural, Side
from sweptbox.levels.readers.tiled.properties import by_name

TileId = Annotated[int, Field(ge=0, lt=2**32)]


Properties = Annotated[
    dict[str, Any], BeforeValidator(lambda properties: by_name(properties)), Field(default_factory=dict)
]
ClassName = Annotated[str, Field(validation_alias=AliasChoices("class", "type"))]  # version 1.9 wrote "class"


class Vertex(EditorModel):
    x: Coordinate = 0
    y: Coordinate = 0


class Object(EditorModel):
    id: int = 0
    name: str = ""
    kind: ClassName = ""
    x: Coordinate = 0
    y: Coordinate = 0
    width: Coordinate = 0
    height: Coordinate = 0
    rotation: Coordinate = 0
    gid: TileId = 0
    template: str = ""
    properties: Properties
    polygon: Many[Vertex] | None = None
    polyline: Many[Vertex] | None = None
    ellipse: bool = False
    capsule: bool = False
    point: bool = False
    text: Any = None


class Chunk(EditorModel):
    x: Integer = 0
    y: Integer = 0
    width: Natural = 0
    height: Natural = 0
    data: Any = None


class Layer(Chunk):
    type: Literal["tilelayer", "objectgroup", "imagelayer", "group"] = "objectgroup"
    name: str = ""
    kind: str = Field("", alias="class")
    offsetx: Coordinate = 0
    offsety: Coordinate = 0
    properties: Properties
    encoding: str | None = None
    compression: str | None = None
    chunks: Many[Chunk] | None = None
    objects: Many[Object] = ()
    layers: Many["Layer"] = ()

    @model_validator(mode="after")
    def _settle_type(self) -> Self:
        """Infers the type of a layer that gives none."""
        if "type" not in self.model_fields_set:
            if self.data is not None or self.chunks:
                self.type = "tilelayer"
            elif self.layers:
                self.type = "group"
        return self


class Tile(EditorModel):
    id: TileId
    kind: ClassName = ""
    properties: Properties
    objectgroup: Layer | None = None
    width: Extent = 0
    height: Extent = 0
    imagewidth: Extent = 0
    imageheight: Extent = 0


class Tileset(EditorModel):
    firstgid: Annotated[TileId, Field(ge=1)] = 1
    source: str = ""
    exportfilename: str = ""  # of the same tileset as Lua
    name: str = ""
    tilewidth: Extent = 0
    tileheight: Extent = 0
    tileoffset: Vertex = Vertex()
    objectalignment: Literal[
        "unspecified", "topleft", "top", "topright", "left", "center", "right", "bottomleft", "bottom", "bottomright"
    ] = "unspecified"
    tilerendersize: Literal["tile", "grid"] = "tile"
    fillmode: Literal["stretch", "preserve-aspect-fit"] = "stretch"
    tiles: Many[Tile] = ()

    @model_validator(mode="before")
    @classmethod
    def _list_tiles(cls, fields: Any) -> Any:
        """Takes the tiles of versions before 1.2, which were a table by id with their properties in another."""
        if not isinstance(fields, dict):
            return fields
        tiles = fields.get("tiles") or {}
        properties = fields.get("tileproperties") or {}
        if (
            isinstance(tiles, dict)
            and isinstance(properties, dict)
            and all(isinstance(tile, dict) for tile in tiles.values())
        ):
            listed = [
                {"id": key, "properties": properties.get(key), **tiles.get(key, {})} for key in tiles | properties
            ]
            return fields | {"tiles": listed}
        return fields


class ObjectTemplate(EditorModel):
    tileset: Tileset | None = None
    object: Object


class PropertyType(EditorModel):
    name: str = ""
    members: Properties


class Project(EditorModel):
    types: Many[PropertyType] = Field((), alias="propertyTypes")


class Map(EditorModel):
    orientation: str = "orthogonal"
    width: Natural = 0
    height: Natural = 0
    tilewidth: Side
    tileheight: Side
    infinite: bool = False
    tilesets: Many[Tileset] = ()
    layers: Many[Layer]
