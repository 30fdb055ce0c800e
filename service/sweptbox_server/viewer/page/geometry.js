// Vectors, which are arrays of two or three numbers, and shapes. A shape has a `centre`, `halfAxes` from there to the
// middle of a face on each of its own axes, and an `extent`: half the size of the axis-aligned box around it.

export const plus = (one, other, factor = 1) => one.map((value, axis) => value + factor * other[axis]);
export const minus = (one, other) => plus(one, other, -1);
export const times = (vector, factor) => vector.map((value) => value * factor);
export const dot = (one, other) => one.reduce((sum, value, axis) => sum + value * other[axis], 0);
export const length = (vector) => Math.hypot(...vector);
export const unit = (vector) => times(vector, 1 / length(vector));
export const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];
export const axisVector = (axis, dimensions, size = 1) =>
  Array.from({ length: dimensions }, (_, index) => (index === axis ? size : 0));
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export const takesInputs = (body) => Boolean(body.controller) && !body.controller.patrol;

export function shapeOf(centre, size, rotation) {
  if (!rotation && size.length === 3) {
    const [x, y, z] = times(size, 0.5); // The way of nearly every box of a terrain
    return {
      centre,
      halfAxes: [
        [x, 0, 0],
        [0, y, 0],
        [0, 0, z],
      ],
      extent: [x, y, z],
    };
  }
  const halfAxes = size.map((side, axis) => turned(axisVector(axis, size.length, side / 2), rotation));
  return {
    centre,
    halfAxes,
    extent: centre.map((_, axis) => halfAxes.reduce((sum, halfAxis) => sum + Math.abs(halfAxis[axis]), 0)),
  };
}

/** Adds its shape to a body. */
export function withShape(body) {
  const centre = body.offset ? plus(body.position, body.offset) : body.position;
  if (body.size) return Object.assign(body, shapeOf(centre, body.size, body.rotation));
  const size = centre.map(() => 2 * body.radius);
  return Object.assign(body, shapeOf(centre, size));
}

function turned(vector, rotation) {
  if (!rotation) return vector;
  if (Array.isArray(rotation)) {
    const [x, y, z, w] = unit(rotation);
    return plus(vector, cross([x, y, z], plus(cross([x, y, z], vector), vector, w)), 2);
  }
  const sine = Math.sin((rotation * Math.PI) / 180);
  const cosine = Math.cos((rotation * Math.PI) / 180);
  return [vector[0] * cosine - vector[1] * sine, vector[0] * sine + vector[1] * cosine];
}

/** How far a shape reaches from its centre along a unit vector. */
export const extentAlong = ({ radius, halfAxes }, direction) =>
  radius || halfAxes.reduce((sum, halfAxis) => sum + Math.abs(dot(halfAxis, direction)), 0);

export const touches = (one, other) =>
  one.centre.every((value, axis) => Math.abs(value - other.centre[axis]) <= one.extent[axis] + other.extent[axis]);

export const contains = (outer, inner) =>
  outer.centre.every((value, axis) => Math.abs(value - inner.centre[axis]) <= outer.extent[axis] - inner.extent[axis]);

/** The upright box around some shapes. */
export function boundsOf(shapes) {
  const end = (side, pick) =>
    shapes[0].centre.map((_, axis) =>
      shapes.reduce((far, { centre, extent }) => pick(far, centre[axis] + side * extent[axis]), -side * Infinity),
    );
  return boxBetween(end(-1, Math.min), end(1, Math.max));
}

export const boxBetween = (low, high) => shapeOf(times(plus(low, high), 0.5), minus(high, low));

/** The corners in order, from its centre, of the outline of a box whose half axes are given in the plane. */
export function outline(halfAxes) {
  // The outline is the sum of the sides: take them in order of angle, out and then back.
  const sides = halfAxes
    .map(([x, y]) => (y < 0 || (y === 0 && x < 0) ? [-2 * x, -2 * y] : [2 * x, 2 * y]))
    .sort(([x0, y0], [x1, y1]) => Math.atan2(Math.abs(y0), x0) - Math.atan2(Math.abs(y1), x1));
  let corner = sides.reduce((sum, side) => plus(sum, side, -0.5), [0, 0]);
  const corners = [];
  for (const sign of [1, -1]) {
    for (const side of sides) {
      corner = plus(corner, side, sign);
      corners.push(corner);
    }
  }
  return corners;
}

/** The edges of a 3D box, each as its two ends. */
export function edgesOf({ centre, halfAxes }) {
  const edges = [];
  halfAxes.forEach((halfAxis, axis) => {
    for (const one of [1, -1]) {
      for (const other of [1, -1]) {
        const middle = plus(plus(centre, halfAxes[(axis + 1) % 3], one), halfAxes[(axis + 2) % 3], other);
        edges.push([minus(middle, halfAxis), plus(middle, halfAxis)]);
      }
    }
  });
  return edges;
}
