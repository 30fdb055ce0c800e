// Turns keys into a controller's inputs. Codes name places on the keyboard, so WASD works in any layout.

import { plus, times, touches } from "./geometry.js";

const ACTIONS = {
  ArrowLeft: "left",
  KeyA: "left",
  ArrowRight: "right",
  KeyD: "right",
  ArrowUp: "up",
  KeyW: "up",
  ArrowDown: "down",
  KeyS: "down",
  KeyE: "rise",
  KeyQ: "sink",
  Space: "jump",
  KeyB: "boost",
};

export class Keyboard {
  #held = new Set();
  // Since the last step, so that a tap between two steps still counts.
  #pressed = new Set();
  #released = new Set();

  /** `commands` maps letters to functions. Keys that drive a body are left to the browser unless `isDriving()`. */
  constructor(commands, isDriving) {
    addEventListener("keydown", (event) => {
      const action = isDriving() && ACTIONS[event.code];
      const command = commands.get(event.key?.toLowerCase());
      const isTyped = event.target.matches("input:not([type=range]), textarea");
      const isForPage = isTyped || (event.code === "Space" && event.target.matches("button"));
      if (!(action || command) || isForPage || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      if (!action) return command(event.repeat);
      if (!event.repeat) this.#pressed.add(action);
      this.#held.add(action);
    });
    addEventListener("keyup", ({ code }) => {
      if (this.#held.delete(ACTIONS[code])) this.#released.add(ACTIONS[code]);
    });
    addEventListener("blur", () => this.#held.clear());
  }

  forgetTaps() {
    this.#pressed.clear();
    this.#released.clear();
  }

  /** The input of the feed's player for the next step. In 2D, up jumps and down drops unless they can steer. */
  takeInput({ player, bodies, settings: { gravity } }, projection) {
    const isDown = (action) => this.#held.has(action) || this.#pressed.has(action);
    const across = isDown("right") - isDown("left");
    const down = isDown("down") - isDown("up");
    const letsFloat = (other) =>
      other.active && (other.zone?.grab || other.zone?.gravity_scale === 0) && touches(other, player);
    const floats = player.gravity_scale === 0 || !gravity.some(Boolean) || [...bodies.values()].some(letsFloat);
    const is2D = gravity.length === 2;
    const upJumps = is2D && gravity[1] !== 0 && !floats;
    const jumps = (actions) => actions.has("jump") || (upJumps && actions.has("up"));
    const moveIn3D = ([right, near]) =>
      plus(plus(times(right, across), near, down), projection.up, floats ? isDown("rise") - isDown("sink") : 0);
    const input = {
      move: is2D ? [across, upJumps ? 0 : down] : moveIn3D(projection.steering),
      jump: jumps(this.#pressed),
      cut_jump: jumps(this.#released) && !jumps(this.#pressed),
      boost: this.#pressed.has("boost"),
      drop: is2D ? gravity[1] !== 0 && isDown("down") : isDown("sink"),
    };
    this.forgetTaps();
    return input;
  }
}
