// From which side a world is seen. It maps a point to x and y on a plane, in the world's units, and a depth.

import { axisVector, clamp, dot, plus, times } from "./vectors.js";

export const VIEWS = { above: { turn: 0, tilt: 90 }, side: { turn: 0, tilt: 0 }, angle: { turn: 30, tilt: 35 } };

/** The unit vector against gravity. Without gravity it is -y, but a flat level in 3D is then a floor plan. */
export function upOf({ dimensions, gravity }, isFlat) {
  if (gravity.some(Boolean)) return gravity.map((part) => -Math.sign(part) || 0);
  return axisVector(dimensions === 3 && isFlat ? 2 : 1, dimensions, -1);
}

export class Projection {
  /** `view` is one of VIEWS, in degrees. In 2D there is only one. */
  constructor(up, view) {
    Object.assign(this, { up, view });
    if (up.length === 2) {
      this.viewAxes = [[1, 0], [0, 1], [0, 0]];
      return;
    }
    // From above, a level reads as its grid does: x to the right, and the other level axis down.
    [this.right, this.near] = [0, 1, 2].filter((axis) => !up[axis]).map((axis) => axisVector(axis, 3));
    this.facing = view.tilt ? up : this.near; // The axis from which it looks
    const [right, near] = turn(this.right, this.near, -view.turn), [toEye, top] = turn(near, up, view.tilt);
    this.viewAxes = [right, times(top, -1), times(toEye, -1)];
  }

  project(point) {
    return this.viewAxes.map((row) => dot(row, point));
  }

  unproject(seen) {
    return this.viewAxes.reduce((point, row, axis) => plus(point, row, seen[axis]), times(this.up, 0));
  }

  /** The level axes that come nearest to pointing right, and toward the eye. */
  get steering() {
    return turn(this.right, this.near, -90 * Math.round(this.view.turn / 90));
  }

  turnedBy(across, down) {
    return new Projection(this.up, { turn: this.view.turn - across, tilt: clamp(this.view.tilt + down, 5, 85) });
  }
}

/** Turns two axes, the first toward the second. Quarter turns are exact. */
function turn(one, other, degrees) {
  const [cosine, sine] = [Math.cos, Math.sin].map((of) => Math.round(of((degrees * Math.PI) / 180) * 1e15) / 1e15);
  return [plus(times(one, cosine), other, sine), plus(times(other, cosine), one, -sine)];
}
