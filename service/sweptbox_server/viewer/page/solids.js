// The solids of a 3D level as shapes, and the cut that takes away those that hide the player.

import * as palette from "./palette.js";
import { boxBetween, shapeOf } from "./shapes.js";
import { axisVector, dot, length, minus, plus, times, unit } from "./vectors.js";

const TOUCHING = 1e-6; // A box that ends at a cut, within this share of its size, has its buried side laid bare.
const boxes = new WeakMap();

export function boxesOf(level) {
  if (!boxes.has(level)) {
    boxes.set(level, (level.boxes ?? []).map(({ box: [x, y, z, ...size], rotation, one_way }) => {
      const shape = shapeOf(plus([x, y, z], size, 0.5), size, rotation);
      if (!one_way) return Object.assign(shape, { colour: palette.SOLID_3D });
      const thin = shapeOf([0, 0, 0], size.map((side) => (side ? 0 : 2)), rotation).halfAxes.find(length);
      return Object.assign(shape, { colour: palette.ONE_WAY, thin });
    }));
  }
  return boxes.get(level);
}

/**
 * Gives each upright box its `hiddenShares` shares: for the low and high side on each axis, how much of its height is hidden
 * by neighbours that stand on the same plane. Nearly all of a terrain's sides are.
 */
export function markHiddenSides(shapes, up) {
  const upAxis = up.findIndex(Boolean), upright = shapes.filter((shape) => !shape.thin && isUpright(shape));
  for (const shape of upright) shape.hiddenShares = [0, 0, 0, 0, 0, 0];
  const end = ({ centre, extent }, axis, side) => Math.fround(centre[axis] + side * extent[axis]);
  for (const axis of [0, 1, 2].filter((index) => index !== upAxis)) {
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
            lowest = Math.min(lowest, neighbours[next].extent[upAxis]);
            reached = end(neighbours[next], across, 1);
          }
          if (reached >= end(shape, across, 1)) shape.hiddenShares[2 * axis + side] = lowest / shape.extent[upAxis];
        }
      });
    }
  }
}

const isUpright = ({ radius, halfAxes }) => !radius && halfAxes.every((halfAxis, axis) => halfAxis[axis] >= 0 && !halfAxis[(axis + 1) % 3] && !halfAxis[(axis + 2) % 3]);

/** A wall without thickness on each edge of a flat level, as long along z as a box. */
export function wallsOf({ edges }, box) {
  return edges.map(({ from, to, normal, one_way }) => {
    const halfAxis = [...times(minus(to, from), 0.5), 0], extent = [Math.abs(halfAxis[0]), Math.abs(halfAxis[1]), box.extent[2]];
    const wall = { centre: plus([...from, box.centre[2]], halfAxis), halfAxes: [halfAxis, [0, 0, 0], axisVector(2, 3, extent[2])], extent };
    return Object.assign(wall, one_way ? { colour: palette.ONE_WAY, thin: [...normal, 0] } : { colour: palette.SOLID_3D });
  });
}

/** A one-way solid is only its top. This makes it thick enough to be seen edge on. */
export function thickened(shape, thickness) {
  const halfAxes = shape.halfAxes.map((halfAxis) => (length(halfAxis) ? halfAxis : times(unit(shape.thin), thickness / 2)));
  return { ...shape, halfAxes, extent: shape.extent.map((extent) => extent + thickness) };
}

/** How far along the axis `toward` the first shape over a point begins. */
export function cutDistance(shapes, point, toward) {
  const axis = toward.findIndex(Boolean), one = (axis + 1) % 3, other = (axis + 2) % 3, least = dot(point, toward);
  let first = Infinity;
  for (const { centre, extent } of shapes) {
    if (Math.abs(centre[one] - point[one]) > extent[one] || Math.abs(centre[other] - point[other]) > extent[other]) continue;
    const start = centre[axis] * toward[axis] - extent[axis];
    if (start > least) first = Math.min(first, start);
  }
  return first;
}

/** What is left of a shape short of `cut` along the axis `toward`. A sphere or a rotated box is kept or dropped whole. */
export function cutAway(shape, cut, toward) {
  const { centre, extent, halfAxes } = shape, axis = toward.findIndex(Boolean), over = centre[axis] * toward[axis] + extent[axis] - cut;
  if (centre[axis] * toward[axis] - extent[axis] >= cut) return null;
  if (over < -TOUCHING * extent[axis] || shape.radius || halfAxes.some((halfAxis) => halfAxis.filter(Boolean).length > 1)) return shape;
  const ends = [minus(centre, extent), plus(centre, extent)];
  ends[toward[axis] > 0 ? 1 : 0][axis] = cut * toward[axis];
  return { ...shape, ...boxBetween(...ends), hiddenShares: null };
}
