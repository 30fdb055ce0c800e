// The solids of a 3D level as shapes, and the cut that takes away those that hide the player.

import * as palette from "./palette.js";
import { between, shapeOf } from "./shapes.js";
import { along, dot, length, minus, plus, times, unit } from "./vectors.js";

const TOUCHING = 1e-6; // A box that ends at a cut, within this share of its size, has its buried side laid bare.
const boxes = new WeakMap();

export function boxesOf(level) {
  if (!boxes.has(level)) {
    boxes.set(level, (level.boxes ?? []).map(({ box: [x, y, z, ...size], rotation, one_way }) => {
      const shape = shapeOf(plus([x, y, z], size, 0.5), size, rotation);
      if (!one_way) return Object.assign(shape, { colour: palette.SOLID_3D });
      const thin = shapeOf([0, 0, 0], size.map((side) => (side ? 0 : 2)), rotation).arms.find(length);
      return Object.assign(shape, { colour: palette.ONE_WAY, thin });
    }));
  }
  return boxes.get(level);
}

/**
 * Gives each upright box its `buried` shares: for the low and high side on each axis, how much of its height is hidden
 * by neighbours that stand on the same plane. Nearly all of a terrain's sides are.
 */
export function bury(shapes, up) {
  const upAxis = up.findIndex(Boolean), upright = shapes.filter((shape) => !shape.thin && isUpright(shape));
  for (const shape of upright) shape.buried = [0, 0, 0, 0, 0, 0];
  const end = ({ centre, half }, axis, side) => Math.fround(centre[axis] + side * half[axis]);
  for (const axis of [0, 1, 2].filter((each) => each !== upAxis)) {
    const across = 3 - axis - upAxis, inOrder = upright.toSorted((one, other) => one.centre[across] - other.centre[across]);
    const planes = new Map(); // The boxes on either side of each, in order
    for (const shape of inOrder) {
      for (const side of [0, 1]) {
        const key = `${end(shape, axis, 2 * side - 1)} ${end(shape, upAxis, -up[upAxis])}`;
        if (!planes.has(key)) planes.set(key, [[], []]);
        planes.get(key)[side].push(shape);
      }
    }
    for (const sides of planes.values()) {
      sides.forEach((row, side) => {
        const neighbours = sides[1 - side];
        let first = 0;
        for (const shape of row) {
          let reached = end(shape, across, -1), lowest = Infinity;
          while (first < neighbours.length && end(neighbours[first], across, 1) <= reached) first++;
          for (let next = first; next < neighbours.length && reached < end(shape, across, 1); next++) {
            if (end(neighbours[next], across, -1) > reached) break;
            lowest = Math.min(lowest, neighbours[next].half[upAxis]);
            reached = end(neighbours[next], across, 1);
          }
          if (reached >= end(shape, across, 1)) shape.buried[2 * axis + side] = lowest / shape.half[upAxis];
        }
      });
    }
  }
}

const isUpright = ({ radius, arms }) => !radius && arms.every((arm, axis) => arm[axis] >= 0 && !arm[(axis + 1) % 3] && !arm[(axis + 2) % 3]);

/** A wall without thickness on each edge of a flat level, as long along z as a box. */
export function wallsOf({ edges }, box) {
  return edges.map(({ from, to, normal, one_way }) => {
    const arm = [...times(minus(to, from), 0.5), 0], half = [Math.abs(arm[0]), Math.abs(arm[1]), box.half[2]];
    const wall = { centre: plus([...from, box.centre[2]], arm), arms: [arm, [0, 0, 0], along(2, 3, half[2])], half };
    return Object.assign(wall, one_way ? { colour: palette.ONE_WAY, thin: [...normal, 0] } : { colour: palette.SOLID_3D });
  });
}

/** A one-way solid is only its top. This makes it thick enough to be seen edge on. */
export function thickened(shape, thickness) {
  const arms = shape.arms.map((arm) => (length(arm) ? arm : times(unit(shape.thin), thickness / 2)));
  return { ...shape, arms, half: shape.half.map((half) => half + thickness) };
}

/** How far along the axis `toward` the first shape over a point begins. */
export function firstOver(shapes, point, toward) {
  const axis = toward.findIndex(Boolean), one = (axis + 1) % 3, other = (axis + 2) % 3, least = dot(point, toward);
  let first = Infinity;
  for (const { centre, half } of shapes) {
    if (Math.abs(centre[one] - point[one]) > half[one] || Math.abs(centre[other] - point[other]) > half[other]) continue;
    const start = centre[axis] * toward[axis] - half[axis];
    if (start > least) first = Math.min(first, start);
  }
  return first;
}

/** What is left of a shape short of `cut` along the axis `toward`. A sphere or a rotated box is kept or dropped whole. */
export function cutShort(shape, cut, toward) {
  const { centre, half, arms } = shape, axis = toward.findIndex(Boolean), over = centre[axis] * toward[axis] + half[axis] - cut;
  if (centre[axis] * toward[axis] - half[axis] >= cut) return null;
  if (over < -TOUCHING * half[axis] || shape.radius || arms.some((arm) => arm.filter(Boolean).length > 1)) return shape;
  const ends = [minus(centre, half), plus(centre, half)];
  ends[toward[axis] > 0 ? 1 : 0][axis] = cut * toward[axis];
  return { ...shape, ...between(...ends), buried: null };
}
