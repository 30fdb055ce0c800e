// Which part of the world the canvas shows, and the mouse that changes it.

const MARGIN = 36; // pixels
const PLAYABLE_PIXELS = 24; // The least size at which a player can be steered
const CLICK_PIXELS = 4;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Camera {
  centre = [0, 0];
  scale = 1; // pixels per unit
  size = [1, 1];
  #box = { low: [0, 0], high: [1, 1] };
  #fitted = true;

  /** `changed` asks for a new picture, and `clicked` gets a point of the world. */
  constructor(canvas, changed, clicked) {
    let dragged = 0;
    const listen = (name, handle) => canvas.addEventListener(name, (event) => handle(event) === false || changed());
    listen("wheel", (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(-clamp(event.deltaY, -100, 100) / 400), [event.offsetX, event.offsetY]);
    });
    listen("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      dragged = 0;
    });
    listen("pointermove", (event) => {
      if (!event.buttons) return false;
      dragged += Math.hypot(event.movementX, event.movementY);
      this.centre = this.toWorld([this.size[0] / 2 - event.movementX, this.size[1] / 2 - event.movementY]);
      this.#fitted = false;
    });
    listen("click", (event) => dragged < CLICK_PIXELS && clicked(this.toWorld([event.offsetX, event.offsetY])));
    listen("dblclick", () => this.#fit());
    new ResizeObserver(() => {
      this.size = [canvas.clientWidth, canvas.clientHeight];
      if (this.#fitted) this.#fit();
      changed();
    }).observe(canvas);
  }

  toScreen(point) {
    return point.map((value, axis) => (value - this.centre[axis]) * this.scale + this.size[axis] / 2);
  }

  toWorld(pixel) {
    return pixel.map((value, axis) => (value - this.size[axis] / 2) / this.scale + this.centre[axis]);
  }

  /** Shows the whole level, or all the bodies if there is none. */
  frame({ level, bodies }) {
    const [left, top, width, height] = level.bounds;
    const boxes = level.edges.length || !bodies.size
      ? [{ centre: [left + width / 2, top + height / 2], half: [width / 2 || 320, height / 2 || 180] }]
      : [...bodies.values()];
    const reach = (side, pick) => [0, 1].map((axis) =>
      boxes.map(({ centre, half }) => centre[axis] + side * half[axis]).reduce((one, other) => pick(one, other)));
    this.#box = { low: reach(-1, Math.min), high: reach(1, Math.max) };
    this.#fit();
  }

  /** Goes close enough to play. */
  approach(body) {
    const factor = PLAYABLE_PIXELS / (2 * Math.max(...body.half) * this.scale);
    if (factor > 1.5) this.#zoom(factor, this.toScreen(body.centre));
  }

  /** Keeps a body in the middle half of the view, unless the view holds the whole level. */
  follow(body) {
    if (this.#fitted) return;
    this.centre = this.centre.map((value, axis) => {
      const leash = this.size[axis] / 4 / this.scale;
      return clamp(value, body.centre[axis] - leash, body.centre[axis] + leash);
    });
  }

  #fit() {
    const { low, high } = this.#box;
    this.centre = low.map((value, axis) => (value + high[axis]) / 2);
    this.scale = Math.min(...this.size.map((pixels, axis) => Math.max(pixels - 2 * MARGIN, 1) / (high[axis] - low[axis])));
    this.#fitted = true;
  }

  /** The point under `pixel` stays there. */
  #zoom(factor, pixel) {
    const point = this.toWorld(pixel);
    this.scale = clamp(this.scale * factor, 1e-8, 1e8);
    this.centre = point.map((value, axis) => value - (pixel[axis] - this.size[axis] / 2) / this.scale);
    this.#fitted = false;
  }
}
