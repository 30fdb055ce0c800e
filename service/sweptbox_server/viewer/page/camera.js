// Which part of the world the canvas shows, and the mouse that changes it.

import { Projection, VIEWS } from "./lens.js";
import { extentAlong, shapeOf } from "./shapes.js";
import { clamp } from "./vectors.js";

const MARGIN = 36; // pixels
const PLAYABLE_PIXELS = 24; // The least size at which a player can be steered
const CLICK_PIXELS = 4;
const SETTLE_MS = 200;
const DEGREES_PER_PIXEL = 0.4;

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

  /** `changed` asks for a new picture, `clicked` gets a pixel, and `wantsAll` hears of a double click. */
  constructor(canvas, { changed, clicked, wantsAll }) {
    this.#canvas = canvas;
    let dragged = 0, calmTimer;
    const markChanging = () => {
      this.isChanging = true;
      clearTimeout(calmTimer);
      calmTimer = setTimeout(() => {
        this.isChanging = false;
        changed();
      }, SETTLE_MS);
    };
    const listen = (name, handle) => canvas.addEventListener(name, (event) => handle(event) === false || changed());
    listen("wheel", (event) => {
      event.preventDefault();
      markChanging();
      const wasFitted = this.isFitted;
      this.#zoom(Math.exp(-clamp(event.deltaY, -100, 100) / 400), [event.offsetX, event.offsetY]);
      this.isFollowing = (this.isFollowing || wasFitted) && Boolean(this.#followed) && this.#shows(this.#followed);
    });
    listen("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      dragged = 0;
    });
    listen("pointermove", ({ buttons, shiftKey, movementX, movementY }) => {
      if (!buttons || (dragged += Math.hypot(movementX, movementY)) < CLICK_PIXELS) return false;
      if ((shiftKey || buttons === 2) && this.projection.up.length === 3) {
        markChanging();
        return this.setProjection(this.projection.turnedBy(movementX * DEGREES_PER_PIXEL, movementY * DEGREES_PER_PIXEL));
      }
      this.centre = this.toPlane([this.size[0] / 2 - movementX, this.size[1] / 2 - movementY]);
      this.isFitted = this.isFollowing = false;
    });
    listen("contextmenu", (event) => this.projection.up.length === 3 && event.preventDefault());
    listen("click", (event) => dragged < CLICK_PIXELS && clicked([event.offsetX, event.offsetY]));
    listen("dblclick", wantsAll);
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
    const seen = this.projection.project(point);
    return this.centre.map((value, axis) => (seen[axis] - value) * this.scale + this.size[axis] / 2);
  }

  toPlane(pixel) {
    return pixel.map((value, axis) => (value - this.size[axis] / 2) / this.scale + this.centre[axis]);
  }

  /** Changes the projection. What is in the middle of the canvas, as deep as the followed body, stays there. */
  setProjection(projection) {
    const isAlike = projection.up.length === this.projection.up.length;
    const middle = this.projection.unproject([...this.centre, this.projection.project(this.#followed ?? this.box.centre)[2]]);
    this.projection = projection;
    if (!isAlike) [this.box, this.#followed] = [shapeOf(projection.up, projection.up.map(() => 1)), null];
    if (this.isFitted || !isAlike) this.fit();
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
    const scales = this.size.map((pixels, axis) => Math.max(pixels - 2 * MARGIN, 1) / (2 * extentAlong(this.box, this.projection.viewAxes[axis])));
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
    const [now, before] = [centre, this.#followed].map((point) => point && this.projection.project(point));
    this.#followed = centre;
    if (!this.isFollowing) return;
    this.centre = this.centre.map((value, axis) => {
      const maxOffset = this.size[axis] / 4 / this.scale, offset = before ? value - before[axis] : 0;
      return clamp(value, now[axis] + Math.min(offset, -maxOffset), now[axis] + Math.max(offset, maxOffset));
    });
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
