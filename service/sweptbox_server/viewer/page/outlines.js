// The paths of a flat level.

const traced = new WeakMap();

/** Paths measured from the level's top left, since a canvas keeps only 32 bits of a coordinate. */
export function pathsOf(level) {
  if (!traced.has(level)) traced.set(level, tracePaths(level));
  return traced.get(level);
}

function tracePaths({ bounds: [left, top], edges }) {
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

/** A path which, filled by the even-odd rule, covers what is solid in only one of two levels. */
export function difference(level, earlier) {
  const both = new Path2D(pathsOf(level).solid);
  both.addPath(pathsOf(earlier).solid, { e: earlier.bounds[0] - level.bounds[0], f: earlier.bounds[1] - level.bounds[1] });
  return both;
}
