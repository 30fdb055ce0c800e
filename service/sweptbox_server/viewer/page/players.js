// Gives a player to a world that has none.

import { call } from "./api.js";
import { merged } from "./options.js";
import { claim, recordOf } from "./owned.js";
import { located, reach } from "./shapes.js";
import { length, plus } from "./vectors.js";

const USUAL_GRAVITY = 2400; // That which the default player suits

/** Adds a level's default player, scaled to the world's gravity. In 3D it stands on the point. */
export async function placePlayer(feed, point) {
  const { gravity, dimensions } = feed.settings, scale = length(gravity) / USUAL_GRAVITY || 1, record = recordOf(feed), { up } = feed;
  const shape = record?.player?.radius ? {} : { size: up.map((part) => (part ? 38 : 16) * scale) };
  const controller = { speed: 280 * scale, corner_correction: 4 * scale, ...(!record?.player?.controller?.jump_height && { jump_speed: 650 * scale }) };
  const body = merged({ ...(!feed.bodies.has("player") && { id: "player" }), layer: "player", controller, ...shape }, record?.player ?? {});
  const position = dimensions === 3 ? plus(point, up, reach(located({ ...body, position: point }), up)) : point;
  // In a world of the page's own, the player becomes part of the start that Reset goes back to.
  if (record) await call("POST", `${feed.path}/reset`);
  await call("POST", `${feed.path}/bodies`, { ...body, position: position.map((value) => Number(value.toPrecision(6))) });
  if (!record) return;
  await call("POST", `${feed.path}/checkpoint`);
  await claim(record);
}
