// From which side a world is seen, which part of it the canvas shows, and the mouse that changes both.

import { axisVector, clamp, dot, extentAlong, plus, shapeOf, times } from "./geometry.js";

export const VIEWS = { above: { turn: 0, tilt: 90 }, side: { turn: 0, tilt: 0 }, angle: { turn: 30, tilt: 35 } };

/** The unit vector against gravity. Without gravity it is -y, but a flat level in 3D is then a floor plan. */
export function upOf({ dimensions, gravity }, isFlat) {
  if (gravity.some(Boolean)) return gravity.map((part) => -Math.sign(part) || 0);
  return axisVector(dimensions === 3 && isFlat ? 2 : 1, dimensions, -1);
}

/** Maps a point of the world to x and y on a plane, in the world's units, and a depth. */
export class Projection {
  /** `view` is one of VIEWS, in degrees. In 2D there is only one. */
  constructor(up, view) {
    this.up = up;
    this.view = view;
    if (up.length === 2) {
      this.viewAxes = [
        [1, 0],
        [0, 1],
        [0, 0],
      ];
      return;
    }
    // From above, a level reads as its grid does: x to the right, and the other level axis down.
    [this.right, this.near] = [0, 1, 2].filter((axis) => !up[axis]).map((axis) => axisVector(axis, 3));
    this.facing = view.tilt ? up : this.near; // The axis from which it looks
    const [right, near] = turn(this.right, this.near, -view.turn);
    const [toEye, top] = turn(near, up, view.tilt);
    this.viewAxes = [right, times(top, -1), times(toEye, -1)];
  }

  project(point) {
    return this.viewAxes.map((row) => dot(row, point));
  }

  unproject(projected) {
    return this.viewAxes.reduce((point, row, axis) => plus(point, row, projected[axis]), times(this.up, 0));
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
  const radians = (degrees * Math.PI) / 180;
  const cosine = Math.round(Math.cos(radians) * 1e15) / 1e15;
  const sine = Math.round(Math.sin(radians) * 1e15) / 1e15;
  return [plus(times(one, cosine), other, sine), plus(times(other, cosine), one, -sine)];
}

const MARGIN = 36; // pixels
const PLAYABLE_PIXELS = 24; // The least size at which a player can be steered
const CLICK_PIXELS = 4;
const SETTLE_MS = 200;
const DEGREES_PER_PIXEL = 0.4;

/** Pans and zooms over the plane of a projection. */
export class Camera {
  projection = new Projection([0, -1]);
  centre = [0, 0]; // On the projection's plane
  scale = 1; // pixels per unit
  size = [1, 1];
  isFitted = true; // Whether it shows the whole box, and goes on doing so when that changes
  isFollowing = false;
  isChanging = false; // Whether the mouse is zooming or turning it
  box = shapeOf([0, 0], [1, 1]); // Around all there is to see
  #canvas;
  #followed = null; // The point of the world where the followed body last was
  #changed;
  #draggedPixels = 0; // Since a button went down
  #settleTimer;

  /** `changed` asks for a new picture, `clicked` gets a pixel, and `doubleClicked` gets nothing. */
  constructor(canvas, { changed, clicked, doubleClicked }) {
    this.#canvas = canvas;
    this.#changed = changed;
    canvas.addEventListener("wheel", (event) => this.#onWheel(event));
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#draggedPixels = 0;
    });
    canvas.addEventListener("pointermove", (event) => this.#onPointerMove(event));
    canvas.addEventListener("contextmenu", (event) => {
      if (this.projection.up.length === 3) event.preventDefault(); // The right button turns the view.
    });
    canvas.addEventListener("click", (event) => {
      if (this.#draggedPixels >= CLICK_PIXELS) return;
      clicked([event.offsetX, event.offsetY]);
      changed();
    });
    canvas.addEventListener("dblclick", () => doubleClicked());
    new ResizeObserver(() => {
      this.size = [canvas.clientWidth, canvas.clientHeight];
      if (this.isFitted) this.fit();
      changed();
    }).observe(canvas);
  }

  /** Which of VIEWS it has, counting any that the mouse has turned as "angle". */
  get viewName() {
    return Object.keys(VIEWS).find((name) => VIEWS[name] === this.projection.view) ?? "angle";
  }

  toScreen(point) {
    const projected = this.projection.project(point);
    return this.centre.map((value, axis) => (projected[axis] - value) * this.scale + this.size[axis] / 2);
  }

  toPlane(pixel) {
    return pixel.map((value, axis) => (value - this.size[axis] / 2) / this.scale + this.centre[axis]);
  }

  /** Changes the projection. What is in the middle of the canvas, as deep as the followed body, stays there. */
  setProjection(projection) {
    const hasSameDimensions = projection.up.length === this.projection.up.length;
    const depth = this.projection.project(this.#followed ?? this.box.centre)[2];
    const middle = this.projection.unproject([...this.centre, depth]);
    this.projection = projection;
    if (!hasSameDimensions) {
      const ones = projection.up.map(() => 1);
      this.box = shapeOf(projection.up, ones);
      this.#followed = null;
    }
    if (this.isFitted || !hasSameDimensions) this.fit();
    else this.centre = projection.project(middle).slice(0, 2);
  }

  /** Takes the box that holds all there is to see. A view that the user has chosen stays. */
  frame(box) {
    this.box = box;
    if (this.isFitted) this.fit();
  }

  fit() {
    this.size = [this.#canvas.clientWidth, this.#canvas.clientHeight]; // It may have only just been shown.
    this.centre = this.projection.project(this.box.centre).slice(0, 2);
    const scales = this.size.map(
      (pixels, axis) => Math.max(pixels - 2 * MARGIN, 1) / (2 * extentAlong(this.box, this.projection.viewAxes[axis])),
    );
    this.scale = clamp(Math.min(...scales), 1e-8, 1e8);
    this.isFitted = true;
    this.isFollowing = false;
  }

  /** Goes close enough to play, and follows. */
  approach(body) {
    const factor = PLAYABLE_PIXELS / (2 * Math.max(...body.extent) * this.scale);
    if (this.isFitted && factor > 1.5) this.#zoom(factor, this.toScreen(body.centre));
    if (!this.isFitted) this.startFollowing(body);
  }

  startFollowing(body) {
    this.isFitted = false;
    this.isFollowing = true;
    this.#followed = null;
    this.follow(body);
  }

  /** Keeps a body in the middle half of the view, or else no further out than it was. */
  follow({ centre }) {
    const now = this.projection.project(centre);
    const before = this.#followed && this.projection.project(this.#followed);
    this.#followed = centre;
    if (!this.isFollowing) return;
    this.centre = this.centre.map((value, axis) => {
      const maxOffset = this.size[axis] / 4 / this.scale;
      const offset = before ? value - before[axis] : 0;
      return clamp(value, now[axis] + Math.min(offset, -maxOffset), now[axis] + Math.max(offset, maxOffset));
    });
  }

  #onWheel(event) {
    event.preventDefault();
    this.#markChanging();
    const wasFitted = this.isFitted;
    this.#zoom(Math.exp(-clamp(event.deltaY, -100, 100) / 400), [event.offsetX, event.offsetY]);
    this.isFollowing = (this.isFollowing || wasFitted) && Boolean(this.#followed) && this.#shows(this.#followed);
    this.#changed();
  }

  /** A drag pans the view, or with Shift or the right button turns a 3D one. */
  #onPointerMove({ buttons, shiftKey, movementX, movementY }) {
    if (!buttons) return;
    this.#draggedPixels += Math.hypot(movementX, movementY);
    if (this.#draggedPixels < CLICK_PIXELS) return;
    if ((shiftKey || buttons === 2) && this.projection.up.length === 3) {
      this.#markChanging();
      this.setProjection(this.projection.turnedBy(movementX * DEGREES_PER_PIXEL, movementY * DEGREES_PER_PIXEL));
    } else {
      this.centre = this.toPlane([this.size[0] / 2 - movementX, this.size[1] / 2 - movementY]);
      this.isFitted = false;
      this.isFollowing = false;
    }
    this.#changed();
  }

  /** Sets `isChanging` until the mouse has rested for a moment. */
  #markChanging() {
    this.isChanging = true;
    clearTimeout(this.#settleTimer);
    this.#settleTimer = setTimeout(() => {
      this.isChanging = false;
      this.#changed();
    }, SETTLE_MS);
  }

  #shows(point) {
    return this.toScreen(point).every((pixels, axis) => pixels >= 0 && pixels <= this.size[axis]);
  }

  /** The point under `pixel` stays there. */
  #zoom(factor, pixel) {
    const point = this.toPlane(pixel);
    this.scale = clamp(this.scale * factor, 1e-8, 1e8);
    this.centre = point.map((value, axis) => value - (pixel[axis] - this.size[axis] / 2) / this.scale);
    this.isFitted = false;
  }
}
