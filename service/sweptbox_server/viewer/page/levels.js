// Makes worlds from the built-in levels and from the user's files, and gives a player to a world that has none.

import { call, get, readOptions } from "./api.js";
import { byId, createElement } from "./dom.js";
import { readFiles } from "./files.js";
import { extentAlong, length, plus, withShape } from "./geometry.js";
import { idFor, markOwned, ownershipOf } from "./owned.js";
import * as palette from "./palette.js";

const SETTINGS_3D = { dimensions: 3, gravity: [0, -2400, 0] };
const TOP_DOWN = ["sokoban", "movingai"]; // The formats that want no gravity
const TILE_PIXELS = 12; // pixels of a thumbnail
const TILE_COLOURS = {
  "#": palette.SOLID,
  "/": palette.SOLID,
  "\\": palette.SOLID,
  "=": palette.ONE_WAY,
  P: palette.PLAYER,
  o: palette.BY_LAYER.coin,
  "^": palette.BY_LAYER.hazard,
  G: palette.BY_LAYER.goal,
};
const TILE_PATHS = { "/": "M0 1L1 0V1", "\\": "M0 0L1 1H0", "=": "M0 0H1V.3H0", P: "M0 -1.4H1V1H0" };

/** Resolves to the world's id. Loading a name again replaces this browser's world of it, and never anyone else's. */
export async function load(name, level, options = {}) {
  const query = new URLSearchParams(Object.entries(options).map(([option, value]) => [option, JSON.stringify(value)]));
  const send = (path) => call("POST", `${path}/load-level?${query}`, level);
  const id = await idFor(name);
  try {
    const { format } = (await send(`worlds/${id}`)).level;
    if (TOP_DOWN.includes(format) && !options.gravity) await loadWithSettings(id, { gravity: [0, 0] }, send);
  } catch (error) {
    // A level with height, or a gravity of three numbers, does not fit the 2D world that load-level makes.
    if (!error.message.includes("dimensions=3") && options.gravity?.length !== 3) throw error;
    await loadWithSettings(id, SETTINGS_3D, send);
  }
  await markOwned({ id, name, player: options.player });
  return id;
}

/** Loads a level into a world with other settings, beside the one that it replaces, which a refusal leaves alone. */
async function loadWithSettings(id, settings, send) {
  const trial = `worlds/${(await call("POST", "worlds", settings)).id}`;
  try {
    await send(trial);
    await call("PUT", `worlds/${id}/snapshot`, await get(`${trial}/snapshot`));
  } finally {
    await call("DELETE", trial);
  }
}

/** `line` is the options as the user wrote them. */
export async function loadFiles(entries, line) {
  const options = await readOptions(line);
  const { name, payload } = await readFiles(entries, options.path);
  try {
    return await load(name, payload, options);
  } catch (error) {
    const subject = entries.length > 1 ? "The files" : name;
    error.message = `${subject} did not load: ${error.message.replace(`${subject}: `, "")}`;
    throw error;
  }
}

/** `open` gets the name and the text of the level that is picked. */
export async function offerBuiltins(open) {
  const { levels, levels_3d } = await get("levels");
  const all = Object.entries({ ...levels, ...levels_3d });
  const button = (name, text, ...picture) =>
    createElement(
      "button",
      { onclick: () => open(name, text) },
      ...picture,
      name,
      ...(name in levels ? [] : [createElement("small", {}, " 3D")]),
    );
  byId("builtins").replaceChildren(...all.map(([name, text]) => button(name, text)));
  byId("cards").replaceChildren(
    ...all.map(([name, text]) => button(name, text, thumbnail(name in levels ? [text] : JSON.parse(text).storeys))),
  );
}

/** Draws grids, each a text or its rows, one over another: storeys are seen from above, the higher ones lighter. */
function thumbnail(texts) {
  const grids = texts.map((text) => (Array.isArray(text) ? text : text.trimEnd().split("\n")));
  const longest = (items) => Math.max(...items.map((item) => item.length)) * TILE_PIXELS;
  const canvas = createElement("canvas", { width: longest(grids.flat()), height: longest(grids) });
  const context = canvas.getContext("2d");
  grids.forEach((rows, storey) =>
    rows.forEach((row, y) =>
      [...row].forEach((tile, x) => {
        const isRaised = grids.length > 1 && TILE_COLOURS[tile] === palette.SOLID;
        context.setTransform(TILE_PIXELS, 0, 0, TILE_PIXELS, x * TILE_PIXELS, y * TILE_PIXELS);
        const lightened = `color-mix(in srgb, ${palette.EDGE} ${(100 * storey) / grids.length}%, ${palette.SOLID})`;
        context.fillStyle = isRaised ? lightened : (TILE_COLOURS[tile] ?? "transparent");
        context.fill(new Path2D((grids.length === 1 && TILE_PATHS[tile]) || "M0 0H1V1H0"));
      }),
    ),
  );
  return canvas;
}

const USUAL_GRAVITY = 2400; // That which the default player suits

/** The option that a warning ends with, if any. */
export const adviceOf = (warning) => warning.match(/\b(legend|player) \{".*\}$/)?.[0];

const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

/** Lays changes over an object, at every depth. */
function merged(old, changes) {
  if (!isObject(old) || !isObject(changes)) return changes;
  const fields = { ...old };
  for (const [name, value] of Object.entries(changes)) fields[name] = merged(old[name], value);
  return fields;
}

/** Adds the player that the level's report advises, or the default scaled to gravity. In 3D it stands on `point`. */
export async function placePlayer(feed, point) {
  const { gravity, dimensions } = feed.settings;
  const scale = length(gravity) / USUAL_GRAVITY || 1;
  const ownership = ownershipOf(feed);
  const { up } = feed;
  const advice = feed.level.warnings.map(adviceOf).find((option) => option?.startsWith("player"));
  const advised = advice ? (await readOptions(advice)).player : {};
  const wanted = merged(ownership?.player ?? {}, advised);
  const controller = {
    speed: 280 * scale,
    corner_correction: 4 * scale,
    ...(!wanted.controller?.jump_height && { jump_speed: 650 * scale }),
  };
  const body = merged({ id: feed.bodies.has("player") ? null : "player", layer: "player", controller }, wanted);
  if (!body.radius) body.size ??= up.map((part) => (part ? 38 : 16) * scale);
  if (body.size?.length < dimensions) body.size.push(body.size[0]); // As a flat level's bodies are deepened
  const position = dimensions === 3 ? plus(point, up, extentAlong(withShape({ ...body, position: point }), up)) : point;
  // In a world of the page's own, the player becomes part of the start that Reset goes back to.
  if (ownership) await call("POST", `${feed.path}/reset`);
  await call("POST", `${feed.path}/bodies`, {
    ...body,
    position: position.map((value) => Number(value.toPrecision(6))),
  });
  if (!ownership) return;
  await call("POST", `${feed.path}/checkpoint`);
  await markOwned(ownership);
}
