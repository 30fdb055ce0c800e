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

export function colourOf(body) {
  if (!body.active) return INACTIVE;
  if (takesInputs(body)) return PLAYER;
  const named = [body.layer].flat().find((layer) => BY_LAYER.has(layer));
  if (named) return BY_LAYER.get(named);
  if (body.zone) return body.zone.grab ? LADDER : body.zone.damping === undefined ? ZONE : WATER;
  return body.trigger ? TRIGGER : body.one_way ? ONE_WAY : BY_MOVABILITY[body.movability];
}
