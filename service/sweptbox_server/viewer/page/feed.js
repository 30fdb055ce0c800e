// What is known of one world, or of one environment of a batch.

import { takesInputs } from "./keyboard.js";
import { call, get } from "./api.js";

const EVENTS_KEPT = 50;
const TRAIL_TICKS = 150;

export class Feed {
  level = null;
  settings = null; // Of a world only
  bodies = new Map(); // By id: the definition, with the latest state laid over it
  events = []; // Newest first
  missed = 0;
  trail = []; // Where the chosen body has been
  #shapes = new Map();
  #last = null;
  #chosenId = null;

  constructor(kind, id, index) {
    Object.assign(this, { kind, id, index, isWorld: kind === "worlds", path: `${kind}/${id}` });
  }

  get tick() {
    return this.#last.tick;
  }

  get time() {
    return this.#last.time;
  }

  /** The body that the panel shows and the camera follows. */
  get chosen() {
    return this.bodies.get(this.#chosenId) ?? this.player ?? this.bodies.values().next().value;
  }

  /** The body that the keyboard drives. */
  get player() {
    const chosen = this.bodies.get(this.#chosenId);
    return chosen && takesInputs(chosen) ? chosen : [...this.bodies.values()].find(takesInputs);
  }

  choose(id) {
    this.#chosenId = id;
    this.trail = [];
  }

  step(ticks, inputs) {
    return call("POST", `${this.path}/step`, { ticks, inputs, select: [] });
  }

  /** Catches up with the server, and says whether anything has changed. */
  async look() {
    const last = this.#last;
    let seen = await this.#get("watch", last ? { after: last.cursor } : {});
    if (seen.level_revision !== last?.level_revision) {
      seen = await this.#changeLevel(seen);
      if (!seen) return false;
    } else if (seen.bodies_revision !== last.bodies_revision) {
      this.#setShapes(await this.#get("bodies"));
    } else if (seen.tick === last.tick && !seen.events.length && alike(seen.bodies, last.bodies)) {
      return false;
    }
    this.#take(seen);
    return true;
  }

  #get(route, fields = {}) {
    return get(`${this.path}/${route}?${new URLSearchParams(this.isWorld ? fields : { ...fields, index: this.index })}`);
  }

  /** A trainer may go on to the next level meanwhile; the old picture then stays, rather than a mixed one. */
  async #changeLevel(seen) {
    const details = this.isWorld ? get(`${this.path}?select=`) : null;
    const [level, shapes, world] = await Promise.all([this.#get("level"), this.#get("bodies"), details]);
    const again = await this.#get("watch");
    if (!this.isWorld && again.level_revision !== seen.level_revision) return null;
    // A world that has run on within the same bounds was edited, rather than given another level.
    const wasEdited = this.isWorld && this.#last && seen.tick >= Math.max(this.#last.tick, 1) && alike(level.bounds, this.level.bounds);
    Object.assign(this, { level, settings: world?.settings, wasEdited });
    this.#setShapes(shapes);
    if (wasEdited) return seen;
    this.#last = null;
    return { ...again, level_revision: seen.level_revision, bodies_revision: seen.bodies_revision };
  }

  #setShapes({ bodies }) {
    this.#shapes = new Map(Object.entries(bodies));
  }

  #take(seen) {
    if (!this.#last || seen.tick < this.#last.tick) Object.assign(this, { events: [], missed: 0, trail: [] });
    const before = this.bodies;
    this.bodies = new Map();
    for (const [id, state] of Object.entries(seen.bodies)) {
      if (this.#shapes.has(id)) this.bodies.set(id, located({ ...this.#shapes.get(id), ...state }));
    }
    // A collected coin is gone by now, but its mark belongs where it was.
    const place = (id) => (this.bodies.get(id) ?? before.get(id))?.centre;
    const fresh = seen.events.slice(-EVENTS_KEPT).map((event) => ({ ...event, at: place(event.body) }));
    this.events = [...fresh.reverse(), ...this.events].slice(0, EVENTS_KEPT);
    this.missed += seen.missed;
    this.trail = this.trail.filter(({ tick }) => tick > seen.tick - TRAIL_TICKS && tick < seen.tick);
    const { chosen } = this;
    if (chosen) this.trail.push({ tick: seen.tick, at: chosen.centre });
    this.#last = seen;
  }
}

const alike = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** Adds `centre`, and `half` for the reach of the unrotated shape. A 3D body is seen along z. */
function located(body) {
  body.centre = [0, 1].map((axis) => body.position[axis] + (body.offset?.[axis] ?? 0));
  body.half = [0, 1].map((axis) => body.radius ?? body.size[axis] / 2);
  return body;
}
