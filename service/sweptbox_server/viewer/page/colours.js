// The canvas's colours, which are those of `sweptbox show`.

import { takesInputs } from "./keyboard.js";

export const EMPTY = "#181d29", SOLID = "#3a4760", EDGE = "#96b0dc", CORNER = "#f0f4fc", ONE_WAY = "#5ed6c8";
export const PLAYER = "#54aaff", INACTIVE = "#60646e", TRIGGER = "#be8cff";
export const COIN = "#ffd046", HAZARD = "#ff5c5c", GOAL = "#68e278";
export const GROUND = "#68e278", WALL = "#ffb454", CEILING = "#ff96ce";
export const EVENTS = { enter: "#68e278", exit: "#8e9ab3", hit: "#ffb454", crush: "#ff6b6b" };

const BY_LAYER = new Map([["coin", COIN], ["hazard", HAZARD], ["goal", GOAL]]);
const BY_MOVABILITY = { immovable: "#8c96aa", movable: "#ff9c54", lightweight: "#ff96ce" };

export function colourOf(body) {
  if (!body.active) return INACTIVE;
  if (takesInputs(body)) return PLAYER;
  const named = [body.layer].flat().find((layer) => BY_LAYER.has(layer));
  return BY_LAYER.get(named) ?? (body.trigger ? TRIGGER : body.one_way ? ONE_WAY : BY_MOVABILITY[body.movability]);
}
