// Turns keys into a controller's inputs. Codes name places on the keyboard, so WASD works in any layout.

const ACTIONS = {
  ArrowLeft: "left", KeyA: "left", ArrowRight: "right", KeyD: "right",
  ArrowUp: "up", KeyW: "up", ArrowDown: "down", KeyS: "down",
  Space: "jump", KeyB: "boost",
};

export class Keyboard {
  #held = new Set();
  // Since the last step, so that a tap between two steps still counts.
  #pressed = new Set();
  #released = new Set();

  /** `commands` maps letters to functions. Keys are left to the browser unless `isWanted()`. */
  constructor(commands, isWanted) {
    addEventListener("keydown", (event) => {
      const action = ACTIONS[event.code], command = commands.get(event.key?.toLowerCase());
      const isForPage = event.target.matches("input") || (event.code === "Space" && event.target.matches("button"));
      if (!(action || command) || !isWanted() || isForPage || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      if (!action) return command(event.repeat);
      if (!event.repeat) this.#pressed.add(action);
      this.#held.add(action);
    });
    addEventListener("keyup", ({ code }) => this.#held.delete(ACTIONS[code]) && this.#released.add(ACTIONS[code]));
    addEventListener("blur", () => this.#held.clear());
  }

  forgetTaps() {
    this.#pressed.clear();
    this.#released.clear();
  }

  /** The inputs of the next step. Seen from the side, up jumps and down drops; seen from above, they steer. */
  take(body, { dimensions, gravity }) {
    const isDown = (action) => this.#held.has(action) || this.#pressed.has(action);
    const fromSide = gravity[1] !== 0 && body.gravity_scale !== 0;
    const jumps = (actions) => actions.has("jump") || (fromSide && actions.has("up"));
    const input = {
      move: [isDown("right") - isDown("left"), fromSide ? 0 : isDown("down") - isDown("up"), 0].slice(0, dimensions),
      jump: jumps(this.#pressed),
      cut_jump: jumps(this.#released) && !jumps(this.#pressed),
      boost: this.#pressed.has("boost"),
      drop: fromSide && isDown("down"),
    };
    this.forgetTaps();
    return { [body.id]: input };
  }
}

export const takesInputs = (body) => Boolean(body.controller) && !body.controller.patrol;
