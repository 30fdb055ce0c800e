// Gives a player to a world that has none.

import { call, readOptions } from "./api.js";
import { markOwned, ownershipOf } from "./owned.js";
import { withShape, extentAlong } from "./shapes.js";
import { length, plus } from "./vectors.js";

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

/** Adds the player that the level's report advises, or else the default scaled to gravity. In 3D it stands on the point. */
export async function placePlayer(feed, point) {
  const { gravity, dimensions } = feed.settings, scale = length(gravity) / USUAL_GRAVITY || 1, ownership = ownershipOf(feed), { up } = feed;
  const advice = feed.level.warnings.map(adviceOf).find((option) => option?.startsWith("player"));
  const advised = advice ? (await readOptions(advice)).player : {};
  const wanted = merged(ownership?.player ?? {}, advised);
  const controller = { speed: 280 * scale, corner_correction: 4 * scale, ...(!wanted.controller?.jump_height && { jump_speed: 650 * scale }) };
  const body = merged({ id: feed.bodies.has("player") ? null : "player", layer: "player", controller }, wanted);
  if (!body.radius) body.size ??= up.map((part) => (part ? 38 : 16) * scale);
  if (body.size?.length < dimensions) body.size.push(body.size[0]); // As a flat level's bodies are deepened
  const position = dimensions === 3 ? plus(point, up, extentAlong(withShape({ ...body, position: point }), up)) : point;
  // In a world of the page's own, the player becomes part of the start that Reset goes back to.
  if (ownership) await call("POST", `${feed.path}/reset`);
  await call("POST", `${feed.path}/bodies`, { ...body, position: position.map((value) => Number(value.toPrecision(6))) });
  if (!ownership) return;
  await call("POST", `${feed.path}/checkpoint`);
  await markOwned(ownership);
}
