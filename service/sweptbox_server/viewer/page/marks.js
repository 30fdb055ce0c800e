// The lines that show what a body does: a ladder's rungs, and arrows along a belt or a wind.

import { extentAlong } from "./shapes.js";
import { axisVector, clamp, cross, dot, length, minus, plus, times, unit } from "./vectors.js";

const MAX_DECORATIONS = 200;

/** Lines through points of the world. A belt's arrows lie on its side toward the eye, and move with `time`. */
export function decorationsOf(body, { up, facing }, time) {
  if (body.zone?.grab) return rungs(body, up);
  if (length(body.zone?.acceleration ?? [])) return arrows(body, body.centre, unit(body.zone.acceleration), facing, 0);
  const speed = length(body.surface_velocity ?? []);
  if (!speed) return [];
  const middle = facing ? plus(body.centre, facing, extentAlong(body, facing)) : body.centre;
  return arrows(body, middle, unit(body.surface_velocity), facing, speed * time);
}

function rungs(body, up) {
  const level = up.map((_, axis) => axisVector(axis, up.length)).filter((direction) => !dot(direction, up));
  const [across] = level.map((direction) => times(direction, extentAlong(body, direction))).sort((one, other) => length(other) - length(one));
  return spacedPoints(body.centre, up, extentAlong(body, up), length(across), 0).map((at) => [minus(at, across), plus(at, across)]);
}

function arrows(body, middle, direction, facing, travelled) {
  const normal = facing ? cross(direction, facing) : [-direction[1], direction[0]];
  const across = length(normal) ? unit(normal) : axisVector(facing[0] ? 1 : 0, 3);
  const far = extentAlong(body, direction), wing = Math.min(0.55 * extentAlong(body, across), far / 4);
  return spacedPoints(middle, direction, far - wing / 2, 3 * wing, travelled).map((at) => {
    const tail = plus(at, direction, -wing / 2);
    return [plus(tail, across, wing), plus(at, direction, wing / 2), plus(tail, across, -wing)];
  });
}

/** Points about `gap` apart, up to `far` on either side of the middle, which wrap round as they travel. */
function spacedPoints(middle, direction, far, gap, travelled) {
  const count = clamp(Math.round((2 * far) / gap), 1, MAX_DECORATIONS), step = (2 * far) / count;
  return Array.from({ length: count }, (_, index) => plus(middle, direction, (index + ((0.5 + travelled / step) % 1)) * step - far));
}
