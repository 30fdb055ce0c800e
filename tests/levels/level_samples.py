"""Writes small files as the editors do."""

import io
import json
import zipfile

TILESET = '<tileset firstgid="1" name="set" tilewidth="16" tileheight="16">{}</tileset>'
LUA = """entities = 3  -- a floor, a crate and a hero
_1 = { c = 3,
    _1 = { t = "Transform", v = {box = {l = 0, t = 48, w = 64, h = 16}, rotation = 0} },
    _2 = { t = "Render", v = {txtr = 'Map', texcord = {l = 0, t = 0, w = 16, h = 16}} },
    _3 = { t = "Collision", v = {fixed = true} },
}
_2 = { c = 3,
    _1 = { t = "Transform", v = {box = {l = 40, t = 8, w = 8, h = 8}} },
    _2 = { t = "Collision", v = {fixed = false} },
    _3 = { t = "RigidBody", v = {vel = {x = -5, y = 0.5}, acc = {1, 2}, friction = 0.25} },
}
_3 = { c = 3,
    _1 = { t = "Transform", v = {box = {l = 0, t = 20, w = 12, h = 28}} },
    _2 = { t = "Collision", v = {} },
    _3 = { t = "Movement", v = {speed = 100, run_acceleration = 9e2, jump_height = 0x20} },
}
"""


def tmx(*layers, tiles="", tilesets=None, attributes=""):
    tilesets = TILESET.format(tiles) if tilesets is None else tilesets
    head = f'<map orientation="orthogonal" width="4" height="2" tilewidth="16" tileheight="16" {attributes}>'
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', head, tilesets, *layers, "</map>"])


def tile_layer(name, *gids, attributes="", inside=""):
    data = ",".join(map(str, [*gids, *[0] * (8 - len(gids))]))
    return f'<layer name="{name}" width="4" height="2" {attributes}>{inside}<data encoding="csv">{data}</data></layer>'


def object_layer(name, *objects, attributes=""):
    return f'<objectgroup name="{name}" {attributes}>{"".join(objects)}</objectgroup>'


def properties(**values):
    entries = (f'<property name="{name}" value="{value}"/>' for name, value in values.items())
    return f"<properties>{''.join(entries)}</properties>"


def shaped_tile(number, *objects):
    return f'<tile id="{number}"><objectgroup>{"".join(objects)}</objectgroup></tile>'


def int_grid(name, *cells, uid=1, **fields):
    layer = {"__identifier": name, "__type": "IntGrid", "__cWid": 4, "__cHei": 2, "__gridSize": 16, "layerDefUid": uid}
    return layer | {"intGridCsv": [*cells, *[0] * (8 - len(cells))]} | fields


def entity_layer(*entities, **fields):
    return int_grid("Things", uid=9, __type="Entities", intGridCsv=[], entityInstances=list(entities), **fields)


def entity(name, x, y, /, pivot=(0.5, 1), size=(16, 16), **fields):
    instances = [{"__identifier": key, "__value": value} for key, value in fields.items()]
    place = {"px": [x, y], "__pivot": pivot, "width": size[0], "height": size[1]}
    return {"__identifier": name, "fieldInstances": instances} | place


def ldtk_level(*layers, name="One"):
    return {"identifier": name, "worldX": 512, "worldY": 256, "pxWid": 64, "pxHei": 32, "layerInstances": list(layers)}


def ldtk(*layers, values=None, **fields):
    """`values` names those of the layer whose uid is 1."""
    named = [{"value": value, "identifier": name} for value, name in (values or {}).items()]
    definitions = {"layers": [{"uid": 1, "intGridValues": named}]}
    return json.dumps({"jsonVersion": "1.5.3", "defs": definitions, "levels": [ldtk_level(*layers)]} | fields)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        for name, content in files.items():
            members.writestr(zipfile.ZipInfo(name), content, method)
    return archive.getvalue()
