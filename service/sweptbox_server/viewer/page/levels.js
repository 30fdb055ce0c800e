// Makes worlds from the built-in levels and from the user's files.

import { call, get } from "./api.js";
import * as colours from "./colours.js";
import { byId, make } from "./elements.js";

const COMPANION = /\.(tsx|tsj|tx|tj|ldtkl)$/i;
const MAP = /\.(tmx|tmj|ldtk)$/i;
const IMAGE = /\.(png|jpe?g|gif|bmp|webp|aseprite)$/i;
const CELL = 12; // pixels of a thumbnail
const TILES = {
  "#": colours.SOLID, "/": colours.SOLID, "\\": colours.SOLID, "=": colours.ONE_WAY,
  P: colours.PLAYER, o: colours.COIN, "^": colours.HAZARD, G: colours.GOAL,
};
const SHAPES = { "/": "M0 1L1 0V1", "\\": "M0 0L1 1H0", "=": "M0 0H1V.3H0", P: "M0 -1.4H1V1H0" };
const made = new Map(); // For each name, the id of the world that this page made and the revision of its level

/** Gives the world's id. Loading a name again replaces this page's world of it, and never anyone else's. */
export async function load(name, level, options = "") {
  const last = made.get(name), isOurs = last && last.revision === (await revisionOf(last.id).catch(() => null));
  const id = isOurs ? last.id : await freeId(name);
  await call("POST", `worlds/${id}/load-level?${new URLSearchParams(options.trim())}`, level);
  made.set(name, { id, revision: await revisionOf(id) });
  return id;
}

const revisionOf = async (id) => (await get(`worlds/${id}/watch?select=`)).level_revision;

async function freeId(name) {
  const taken = new Set((await get("worlds")).worlds.map(({ id }) => id));
  const stem = name.replace(/\.[^.]*$/, "").replace(/[^\w-]+/g, "-").slice(0, 48) || "level";
  let id = stem;
  for (let number = 2; taken.has(id); number++) id = `${stem}-${number}`;
  return id;
}

/** One file goes as it is. Of several, one is the map and the others are its companions. */
export async function loadFiles(files, options) {
  const texts = files.filter(({ name }) => !IMAGE.test(name));
  const map = texts.find(({ name }) => MAP.test(name)) ?? texts.find(({ name }) => !COMPANION.test(name)) ?? files[0];
  const others = texts.filter((file) => file !== map);
  try {
    if (!others.length) return await load(map.name, new Blob([await map.arrayBuffer()]), options);
    const companions = Object.fromEntries(await Promise.all(others.map(async (file) => [file.name, await file.text()])));
    return await load(map.name, { source: await map.text(), path: map.name, files: companions }, options);
  } catch (error) {
    const cause = error instanceof DOMException ? "it is a folder, or has changed since; drop the file again" : error.message;
    throw new Error(`${map.name} did not load: ${cause.replace(`${map.name}: `, "")}`);
  }
}

/** `open` gets the files, and gets them again when new options are entered. */
export function acceptFiles(open) {
  let last = [];
  const take = (files) => files.length && open((last = [...files]));
  const glow = (event, on) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", on);
  };
  addEventListener("dragover", (event) => glow(event, true));
  addEventListener("dragleave", (event) => glow(event, false));
  addEventListener("drop", (event) => {
    glow(event, false);
    take(event.dataTransfer.files);
  });
  byId("choose").onclick = () => byId("files").click();
  byId("files").onchange = ({ target }) => {
    take(target.files);
    target.value = ""; // So that the same file can be chosen again
  };
  byId("reload").onsubmit = (event) => {
    event.preventDefault();
    take(last);
  };
}

/** `open` gets the name and the text of the level that is picked. */
export async function offerBuiltins(open) {
  const levels = Object.entries((await get("levels")).levels);
  const button = (name, text, ...picture) => make("button", { onclick: () => open(name, text) }, ...picture, name);
  byId("builtins").replaceChildren(...levels.map(([name, text]) => button(name, text)));
  byId("cards").replaceChildren(...levels.map(([name, text]) => button(name, text, thumbnail(text))));
}

function thumbnail(text) {
  const rows = text.trimEnd().split("\n"), columns = Math.max(...rows.map((row) => row.length));
  const canvas = make("canvas", { width: columns * CELL, height: rows.length * CELL }), pen = canvas.getContext("2d");
  rows.forEach((row, y) => [...row].forEach((tile, x) => {
    pen.setTransform(CELL, 0, 0, CELL, x * CELL, y * CELL);
    pen.fillStyle = TILES[tile] ?? "transparent";
    pen.fill(new Path2D(SHAPES[tile] ?? "M0 0H1V1H0"));
  }));
  return canvas;
}
