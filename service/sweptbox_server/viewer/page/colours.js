// The canvas's colours, which are those of `sweptbox show`.

import { takesInputs } from "./shapes.js";

export const OUTSIDE = "#0f121a", EMPTY = "#181d29", SOLID = "#3a4760", EDGE = "#96b0dc", CORNER = "#f0f4fc", ONE_WAY = "#5ed6c8";
export const PLAYER = "#54aaff", INACTIVE = "#60646e", TRIGGER = "#be8cff", IMMOVABLE = "#8c96aa", STONE = "#647aa4", FIXED = "#74809a";
export const COIN = "#ffd046", HAZARD = "#ff5c5c", GOAL = "#68e278";
export const LADDER = "#d6a668", WATER = "#4080ff", ZONE = "#a0e6fa";
export const GROUND = "#68e278", WALL = "#ffb454", CEILING = "#ff96ce", EDITED = "#ffb454", LEFT_OUT = "#8e9ab3";
export const AXES = ["#ff8a8a", "#8ae29a", "#8abfff"];
export const EVENTS = { enter: "#68e278", exit: "#8e9ab3", hit: "#ffb454", crush: "#ff6b6b" };

const BY_LAYER = new Map([["coin", COIN], ["hazard", HAZARD], ["goal", GOAL]]);
const BY_MOVABILITY = { immovable: IMMOVABLE, movable: "#ff9c54", lightweight: "#ff96ce" };
const TEAMS = new Map(Object.entries({ red: "#f0546e", blue: PLAYER, green: "#96d63c", yellow: "#f0e86e", purple: "#a86efa", white: "#e8ecf4" }));

/** A layer that names no colour gets one by the sum of its letters, so that team_1 and team_2 differ. */
function teamColour(layers) {
  if (!layers.length || layers.includes("player") || layers.includes("default")) return PLAYER;
  const named = layers.map((layer) => BY_LAYER.get(layer) ?? TEAMS.get(layer)).find(Boolean);
  return named ?? [...TEAMS.values()][[...layers[0]].reduce((sum, letter) => sum + letter.codePointAt(0), 0) % TEAMS.size];
}

export function colourOf(body) {
  if (!body.active) return INACTIVE;
  if (takesInputs(body)) return teamColour([body.layer ?? "default"].flat());
  const named = [body.layer].flat().find((layer) => BY_LAYER.has(layer));
  if (named) return BY_LAYER.get(named);
  if (body.zone) return body.zone.grab ? LADDER : body.zone.damping === undefined ? ZONE : WATER;
  return body.trigger ? TRIGGER : body.one_way ? ONE_WAY : BY_MOVABILITY[body.movability];
}
