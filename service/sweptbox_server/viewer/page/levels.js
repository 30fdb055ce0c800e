// Makes worlds from the built-in levels and from the user's files.

import { call, get, readOptions } from "./api.js";
import * as palette from "./palette.js";
import { byId, createElement } from "./elements.js";
import { readFiles } from "./files.js";
import { markOwned, idFor } from "./owned.js";

const SETTINGS_3D = { dimensions: 3, gravity: [0, -2400, 0] };
const TOP_DOWN = ["sokoban", "movingai"]; // The formats that want no gravity
const CELL = 12; // pixels of a thumbnail
const TILES = {
  "#": palette.SOLID, "/": palette.SOLID, "\\": palette.SOLID, "=": palette.ONE_WAY,
  P: palette.PLAYER, o: palette.BY_LAYER.coin, "^": palette.BY_LAYER.hazard, G: palette.BY_LAYER.goal,
};
const SHAPES = { "/": "M0 1L1 0V1", "\\": "M0 0L1 1H0", "=": "M0 0H1V.3H0", P: "M0 -1.4H1V1H0" };

/** Resolves to the world's id. Loading a name again replaces this browser's world of it, and never anyone else's. */
export async function load(name, level, options = {}) {
  const query = new URLSearchParams(Object.entries(options).map(([option, value]) => [option, JSON.stringify(value)]));
  const send = (path) => call("POST", `${path}/load-level?${query}`, level);
  const id = await idFor(name);
  try {
    const { format } = (await send(`worlds/${id}`)).level;
    if (TOP_DOWN.includes(format) && !options.gravity) await remake(id, { gravity: [0, 0] }, send);
  } catch (error) {
    // A level with height, or a gravity of three numbers, does not fit the 2D world that load-level makes.
    if (!error.message.includes("dimensions=3") && options.gravity?.length !== 3) throw error;
    await remake(id, SETTINGS_3D, send);
  }
  await markOwned({ id, name, player: options.player });
  return id;
}

/** Loads a level into a world with other settings, beside the one that it replaces, which a refusal leaves alone. */
async function remake(id, settings, send) {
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
  const { levels, levels_3d } = await get("levels"), all = Object.entries({ ...levels, ...levels_3d });
  const button = (name, text, ...picture) =>
    createElement("button", { onclick: () => open(name, text) }, ...picture, name, ...(name in levels ? [] : [createElement("small", {}, " 3D")]));
  byId("builtins").replaceChildren(...all.map(([name, text]) => button(name, text)));
  byId("cards").replaceChildren(...all.map(([name, text]) => button(name, text, thumbnail(name in levels ? [text] : JSON.parse(text).storeys))));
}

/** Draws grids, each a text or its rows, one over another: storeys are seen from above, the higher ones lighter. */
function thumbnail(texts) {
  const grids = texts.map((text) => (Array.isArray(text) ? text : text.trimEnd().split("\n")));
  const most = (items) => Math.max(...items.map(({ length }) => length)) * CELL;
  const canvas = createElement("canvas", { width: most(grids.flat()), height: most(grids) }), context = canvas.getContext("2d");
  grids.forEach((rows, storey) => rows.forEach((row, y) => [...row].forEach((tile, x) => {
    const isRaised = grids.length > 1 && TILES[tile] === palette.SOLID;
    context.setTransform(CELL, 0, 0, CELL, x * CELL, y * CELL);
    const lightened = `color-mix(in srgb, ${palette.EDGE} ${(100 * storey) / grids.length}%, ${palette.SOLID})`;
    context.fillStyle = isRaised ? lightened : TILES[tile] ?? "transparent";
    context.fill(new Path2D((grids.length === 1 && SHAPES[tile]) || "M0 0H1V1H0"));
  })));
  return canvas;
}
