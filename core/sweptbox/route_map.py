"""A picture of a search: its routes, the ground that it explored, and what it did not reach."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.reach import Plan, Reach
from sweptbox.pictures import BY_LAYER, OUTSIDE, PLAYER, ViewName, sketch
from sweptbox.runtime.tables import Array
from sweptbox.simulation.layers import names_in
from sweptbox.world import World

AIR = (*PLAYER, 60)
GROUND = (120, 220, 255)
MISSED = (255, 110, 220)
GOAL_ROUTE = BY_LAYER["goal"]
OTHER_ROUTE = BY_LAYER["coin"]
KEY = {"route to a goal": GOAL_ROUTE, "other route": OTHER_ROUTE, "explored": GROUND, "not reached": MISSED}
LONGEST, SHORTEST = 1280, 360  # pixels: a long level is drawn larger, until its shorter side has this many
MOST_ROUTES = 50
MOST_NAMES = 20
TRACING_STEP = 2  # ticks
KEY_HEIGHT, TEXT_HEIGHT, RING = 28, 14, 13  # pixels


def draw_routes(world: World, body: str, found: Reach, explored: Array, view: ViewName | None = None) -> Image.Image:
    """Draws what `world.reach` found for a body. `explored` has the `centre` and `on_ground` of its states."""
    width, height = world.report.bounds[2:] if world.report else (1, 1)
    longest = max(LONGEST, int(SHORTEST * max(width, height) / max(min(width, height), 1e-6)))
    level, pixels = sketch(world, longest=longest, view=view)
    image = Image.new("RGB", (level.width, level.height + KEY_HEIGHT), OUTSIDE)
    image.paste(level)
    canvas = ImageDraw.Draw(image, "RGBA")
    font = ImageFont.load_default(TEXT_HEIGHT)
    hero = world.body(body)
    if len(explored):
        up = np.array(world.settings.up) * np.sign(hero.gravity_scale)
        sole = up * (np.divide(hero.size, 2) if hero.size else hero.radius or 0)
        _dot(canvas, pixels(explored["centre"]), AIR, level.size, 0)
        _dot(canvas, pixels(explored["centre"][explored["on_ground"]] - sole), GROUND, level.size, 1)
    goals = {id for id in found.reached if "goal" in names_in(world.body(id).layer)}
    for id in reversed(sorted(found.reached, key=lambda id: id not in goals)[:MOST_ROUTES]):
        colour, pen = (GOAL_ROUTE, 3) if id in goals else (OTHER_ROUTE, 1)
        canvas.line(pixels(trace(world, hero, found.reached[id])).ravel().tolist(), colour, pen, "curve")
    for id in found.unreached:
        x, y = pixels(_centre(world.body(id))[None])[0].clip(0, level.size).tolist()
        canvas.ellipse((x - RING, y - RING, x + RING, y + RING), outline=MISSED, width=3)
        if len(found.unreached) <= MOST_NAMES:
            side, anchor = (1, "lm") if x < level.width / 2 else (-1, "rm")
            canvas.text((x + side * (RING + 4), y), id, MISSED, font, anchor)
    _draw_key(canvas, font, level.height)
    return image


def _centre(body: Body) -> Array:
    return np.add(body.position or 0.0, body.offset or 0.0)


def trace(world: World, hero: Body, plan: Plan) -> Array:
    """(n, dimensions) The centres of a body along a plan."""
    copy = world.clone()
    id = str(hero.id)
    positions = [hero.position]
    for move in plan:
        for done in range(0, move["ticks"], TRACING_STEP):
            ticks = min(TRACING_STEP, move["ticks"] - done)
            inputs = None if done else move["inputs"]
            positions += [it.position for it in copy.step(ticks, inputs=inputs, select=[id]).bodies.values()]
    centres: Array = np.array(positions) + (hero.offset or 0.0)
    return centres


def _dot(canvas: ImageDraw.ImageDraw, points: Array, colour: tuple[int, ...], size: Sequence[int], radius: int) -> None:
    """Draws a dot once on each pixel of the picture that a point is in."""
    inside = points[((points >= 0) & (points < size)).all(axis=1)].astype(np.int64)
    rows, columns = np.divmod(np.unique(inside[:, 1] * size[0] + inside[:, 0]), size[0])
    for x, y in zip(columns.tolist(), rows.tolist(), strict=True):
        canvas.rectangle((x - 1, y - 1, x + radius, y + radius), colour)


def _draw_key(canvas: ImageDraw.ImageDraw, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, top: int) -> None:
    left = 8.0
    middle = top + KEY_HEIGHT / 2
    for name, colour in KEY.items():
        canvas.line((left, middle, left + 12, middle), colour, 4)
        canvas.text((left + 16, middle), name, colour, font, "lm")
        left += 28 + canvas.textlength(name, font)
