// The geometry of what is drawn.

/** Paths measured from the level's top left, since a canvas keeps only 32 bits of a coordinate. */
export function traceLevel({ bounds: [left, top], edges }) {
  const solid = new Path2D(), oneWay = new Path2D(), corners = [], leaving = new Map();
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
  for (let corner of corners) {
    if (!leaving.get(String(corner)).length) continue;
    solid.moveTo(corner[0] - left, corner[1] - top);
    while ((corner = leaving.get(String(corner))?.pop())) solid.lineTo(corner[0] - left, corner[1] - top);
  }
  return { solid, oneWay, corners };
}

/** The corners of a box as it is seen along z, in order, from its centre. */
export function boxOutline({ size, rotation }) {
  // Its shadow is the sum of its sides' shadows: take them in order of angle, out and then back.
  const sides = axes(rotation ?? 0)
    .map((axis, index) => axis.map((part) => part * size[index]))
    .map(([x, y]) => (y < 0 || (y === 0 && x < 0) ? [-x, -y] : [x, y]))
    .sort(([x0, y0], [x1, y1]) => Math.atan2(Math.abs(y0), x0) - Math.atan2(Math.abs(y1), x1));
  let corner = [0, 1].map((axis) => sides.reduce((sum, side) => sum - side[axis] / 2, 0));
  return [1, -1].flatMap((sign) => sides.map(([x, y]) => (corner = [corner[0] + sign * x, corner[1] + sign * y])));
}

/** The x and y of each of a body's own axes. */
function axes(rotation) {
  if (!Array.isArray(rotation)) {
    const sine = Math.sin((rotation * Math.PI) / 180), cosine = Math.cos((rotation * Math.PI) / 180);
    return [[cosine, sine], [-sine, cosine]];
  }
  const [x, y, z, w] = rotation.map((part) => part / Math.hypot(...rotation));
  return [
    [1 - 2 * (y * y + z * z), 2 * (x * y + z * w)],
    [2 * (x * y - z * w), 1 - 2 * (x * x + z * z)],
    [2 * (x * z + y * w), 2 * (y * z - x * w)],
  ];
}
