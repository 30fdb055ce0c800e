// Gives a player to a world that has none.

import { call } from "./api.js";
import { adviceOf, merged, playerOf } from "./options.js";
import { claim, recordOf } from "./owned.js";
import { located, reach } from "./shapes.js";
import { length, plus } from "./vectors.js";

const USUAL_GRAVITY = 2400; // That which the default player suits

/** Adds the player that the level's report advises, or else the default scaled to gravity. In 3D it stands on the point. */
export async function placePlayer(feed, point) {
  const { gravity, dimensions } = feed.settings, scale = length(gravity) / USUAL_GRAVITY || 1, record = recordOf(feed), { up } = feed;
  const wanted = merged(record?.player ?? {}, playerOf(feed.level.warnings.map(adviceOf).find((option) => option?.startsWith("player")) ?? ""));
  const controller = { speed: 280 * scale, corner_correction: 4 * scale, ...(!wanted.controller?.jump_height && { jump_speed: 650 * scale }) };
  const body = merged({ id: feed.bodies.has("player") ? null : "player", layer: "player", controller }, wanted);
  if (!body.radius) body.size ??= up.map((part) => (part ? 38 : 16) * scale);
  if (body.size?.length < dimensions) body.size.push(body.size[0]); // As a flat level's bodies are deepened
  const position = dimensions === 3 ? plus(point, up, reach(located({ ...body, position: point }), up)) : point;
  // In a world of the page's own, the player becomes part of the start that Reset goes back to.
  if (record) await call("POST", `${feed.path}/reset`);
  await call("POST", `${feed.path}/bodies`, { ...body, position: position.map((value) => Number(value.toPrecision(6))) });
  if (!record) return;
  await call("POST", `${feed.path}/checkpoint`);
  await claim(record);
}
