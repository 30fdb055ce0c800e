// Turns a level into things to draw: canvas paths for its edges, and in 3D shapes for its boxes and walls.

import { axisVector, boxBetween, dot, length, minus, plus, shapeOf, times, unit } from "./geometry.js";
import * as palette from "./palette.js";

const traced = new WeakMap();

/** Paths measured from the level's top left, since a canvas keeps only 32 bits of a coordinate. */
export function pathsOf(level) {
  if (!traced.has(level)) traced.set(level, tracePaths(level));
  return traced.get(level);
}

function tracePaths({ bounds: [left, top], edges }) {
  const solid = new Path2D();
  const oneWay = new Path2D();
  const corners = [];
  const leaving = new Map();
  for (const edge of edges) {
    if (edge.one_way) {
      oneWay.moveTo(edge.from[0] - left, edge.from[1] - top);
      oneWay.lineTo(edge.to[0] - left, edge.to[1] - top);
    } else {
      corners.push(edge.from);
      leaving.set(String(edge.from), [...(leaving.get(String(edge.from)) ?? []), edge.to]);
    }
  }
  // As many edges leave a corner as reach it, so every walk comes back to its start. Holes wind the other way.
  for (const start of corners) {
    let corner = leaving.get(String(start)).pop();
    if (!corner) continue;
    solid.moveTo(start[0] - left, start[1] - top);
    while (corner) {
      solid.lineTo(corner[0] - left, corner[1] - top);
      corner = leaving.get(String(corner))?.pop();
    }
  }
  return { solid, oneWay, corners };
}

/** A path which, filled by the even-odd rule, covers what is solid in only one of two levels. */
export function difference(level, earlier) {
  const both = new Path2D(pathsOf(level).solid);
  both.addPath(pathsOf(earlier).solid, {
    e: earlier.bounds[0] - level.bounds[0],
    f: earlier.bounds[1] - level.bounds[1],
  });
  return both;
}

const TOUCHING = 1e-6; // A box that ends at a cut, within this share of its size, has its hidden side laid bare.
const boxes = new WeakMap();

/** The shapes of a level's boxes. A one-way box is only its top, and `thin` is the axis along which it has no size. */
export function boxesOf(level) {
  if (!boxes.has(level)) boxes.set(level, (level.boxes ?? []).map(boxShape));
  return boxes.get(level);
}

function boxShape({ box: [x, y, z, ...size], rotation, one_way }) {
  const shape = shapeOf(plus([x, y, z], size, 0.5), size, rotation);
  shape.colour = one_way ? palette.ONE_WAY : palette.SOLID_3D;
  if (one_way) {
    const missingSize = size.map((side) => (side ? 0 : 2));
    shape.thin = shapeOf([0, 0, 0], missingSize, rotation).halfAxes.find(length);
  }
  return shape;
}

/**
 * Gives each upright box its `hiddenShares`: for the low and high side on each axis, how much of its height is hidden
 * by neighbours that stand on the same plane. Nearly all of a terrain's sides are.
 */
export function markHiddenSides(shapes, up) {
  const upAxis = up.findIndex(Boolean);
  const upright = shapes.filter((shape) => !shape.thin && isUpright(shape));
  for (const shape of upright) shape.hiddenShares = [0, 0, 0, 0, 0, 0];
  const end = ({ centre, extent }, axis, side) => Math.fround(centre[axis] + side * extent[axis]);
  for (const axis of [0, 1, 2].filter((index) => index !== upAxis)) {
    const across = 3 - axis - upAxis;
    const inOrder = upright.toSorted((one, other) => one.centre[across] - other.centre[across]);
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
          let reached = end(shape, across, -1);
          let lowest = Infinity;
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

const isUpright = ({ radius, halfAxes }) =>
  !radius &&
  halfAxes.every((halfAxis, axis) => halfAxis[axis] >= 0 && !halfAxis[(axis + 1) % 3] && !halfAxis[(axis + 2) % 3]);

/** A wall without thickness on each edge of a flat level, as long along z as a box. */
export function wallsOf({ edges }, box) {
  return edges.map(({ from, to, normal, one_way }) => {
    const halfAxis = [...times(minus(to, from), 0.5), 0];
    const extent = [Math.abs(halfAxis[0]), Math.abs(halfAxis[1]), box.extent[2]];
    const wall = {
      centre: plus([...from, box.centre[2]], halfAxis),
      halfAxes: [halfAxis, [0, 0, 0], axisVector(2, 3, extent[2])],
      extent,
    };
    wall.colour = one_way ? palette.ONE_WAY : palette.SOLID_3D;
    if (one_way) wall.thin = [...normal, 0];
    return wall;
  });
}

/** A one-way solid is only its top. This makes it thick enough to be seen edge on. */
export function thickened(shape, thickness) {
  const halfAxes = shape.halfAxes.map((halfAxis) =>
    length(halfAxis) ? halfAxis : times(unit(shape.thin), thickness / 2),
  );
  return { ...shape, halfAxes, extent: shape.extent.map((extent) => extent + thickness) };
}

/** How far along the axis `toward` the first shape over a point begins. */
export function cutDistance(shapes, point, toward) {
  const axis = toward.findIndex(Boolean);
  const one = (axis + 1) % 3;
  const other = (axis + 2) % 3;
  const least = dot(point, toward);
  let first = Infinity;
  for (const { centre, extent } of shapes) {
    if (Math.abs(centre[one] - point[one]) > extent[one] || Math.abs(centre[other] - point[other]) > extent[other]) {
      continue;
    }
    const start = centre[axis] * toward[axis] - extent[axis];
    if (start > least) first = Math.min(first, start);
  }
  return first;
}

/** What is left of a shape short of `cut` along the axis `toward`. A sphere or rotated box stays or goes whole. */
export function cutAway(shape, cut, toward) {
  const { centre, extent, halfAxes } = shape;
  const axis = toward.findIndex(Boolean);
  const over = centre[axis] * toward[axis] + extent[axis] - cut;
  if (centre[axis] * toward[axis] - extent[axis] >= cut) return null;
  if (
    over < -TOUCHING * extent[axis] ||
    shape.radius ||
    halfAxes.some((halfAxis) => halfAxis.filter(Boolean).length > 1)
  ) {
    return shape;
  }
  const ends = [minus(centre, extent), plus(centre, extent)];
  ends[toward[axis] > 0 ? 1 : 0][axis] = cut * toward[axis];
  return { ...shape, ...boxBetween(...ends), hiddenShares: null };
}
