// What is known of one world, or of one environment of a batch.

import { call, get } from "./api.js";
import { upOf } from "./lens.js";
import { boundsOf, boxBetween, withShape, shapeOf, takesInputs } from "./shapes.js";
import { boxesOf } from "./solids.js";
import { minus, plus } from "./vectors.js";

const EVENTS_KEPT = 50;
const TRAIL_TICKS = 150;
const MIN_BODIES_ACROSS = 6; // So that a lone body does not fill the canvas
const MAX_DISTANCE_FROM_LEVEL = 4; // A body further from the level than this many times its reach has fallen out of it.
const MAX_DISTANCE_FROM_BODIES = 50; // The same for scenery made of bodies, which may be a small part of the world, unless it is below

export class Feed {
  level = null;
  edit = null; // The `earlier` level and the moment `at` which it changed, if it was edited
  settings = null;
  bodies = new Map(); // By id: the definition, with the latest state laid over it
  events = []; // Newest first
  missed = 0;
  trail = []; // Where the chosen body has been
  isGone = false;
  #definitions = new Map();
  #last = null;
  #chosenId = null;
  #closing = new AbortController();

  constructor(kind, id, index) {
    Object.assign(this, { kind, id, index, isWorld: kind === "worlds", path: `${kind}/${id}` });
  }

  get tick() {
    return this.#last.tick;
  }

  get time() {
    return this.#last.time;
  }

  get revision() {
    return this.#last?.level_revision;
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

  /** Whether the level is only an outline, which in 3D has no end along z. */
  get isFlat() {
    return this.level.edges.length > 0 && !boxesOf(this.level).length;
  }

  get up() {
    return upOf(this.settings, this.isFlat);
  }

  /** The box around the level and the bodies near it. */
  get bounds() {
    const { dimensions } = this.settings, bodies = [...this.bodies.values()], level = levelBounds(this.level, dimensions);
    const scenery = level ? [level] : bodies.filter((body) => body.movability === "immovable" && !body.trigger);
    const anchor = scenery.length && boundsOf(scenery), far = anchor && Math.max(...anchor.extent), { up } = this;
    const isNear = ({ centre, extent }) => minus(centre, anchor.centre).every((offset, axis) =>
      Math.abs(offset) + extent[axis] <= far * (level || offset * up[axis] < 0 ? MAX_DISTANCE_FROM_LEVEL : MAX_DISTANCE_FROM_BODIES));
    const shown = anchor ? [anchor, ...bodies.filter(isNear)] : bodies;
    if (!shown.length) return shapeOf([320, 180, 0].slice(0, dimensions), [640, 360, 360].slice(0, dimensions));
    const box = boundsOf(shown), least = anchor ? 0 : MIN_BODIES_ACROSS * 2 * Math.max(...shown[0].extent);
    return shapeOf(box.centre, box.extent.map((extent) => Math.max(2 * extent, least)));
  }

  choose(id) {
    this.#chosenId = id;
    this.trail = [];
  }

  /** Gives up the look that is under way, which may be waiting behind another client's long step. */
  close() {
    this.#closing.abort();
  }

  step(fields, options) {
    return call("POST", `${this.path}/step`, { ...fields, select: [] }, options);
  }

  /**
   * Catches up with the server. Gives null if nothing has changed, or else whether the level `isNew`, whether
   * the scene `isRemade` by a level, an edit or its first bodies, and the bodies that were `added`.
   */
  async poll() {
    const last = this.#last, query = new URLSearchParams(this.isWorld ? {} : { index: this.index });
    if (last) query.set("known", [last.level_revision, last.bodies_revision]);
    if (last && !this.isGone) query.set("after", last.cursor);
    const reply = await get(`${this.path}/scene?${query}`, { signal: this.#closing.signal });
    const isSame = !reply.level && !reply.definitions && reply.tick === last.tick && !reply.events.length && isSameJson(reply.bodies, last.bodies);
    if (isSame && !this.isGone) return null;
    const isNew = this.isGone || (Boolean(reply.level) && !this.#isEdit(reply));
    if (reply.level) this.edit = isNew ? null : { earlier: this.level, at: performance.now() };
    if (reply.definitions) this.#definitions = new Map(Object.entries(reply.definitions));
    if (isNew || reply.tick < last.tick) Object.assign(this, { events: [], missed: 0, trail: [] });
    Object.assign(this, { level: reply.level ?? this.level, settings: reply.settings, isGone: false });
    const before = this.bodies;
    this.#update(reply);
    const added = [...this.bodies.values()].filter(({ id }) => !before.has(id));
    return { isNew, isRemade: Boolean(reply.level) || (!before.size && this.bodies.size > 0), added };
  }

  /** A world that has run on with a level that was read in the same way was edited, rather than given another. */
  #isEdit({ tick, cursor, level, settings }) {
    const last = this.#last, reading = (report) => [report.format, report.solid_from, report.warnings];
    if (!this.isWorld || !last || tick < last.tick || cursor < last.cursor) return false;
    return isSameJson(settings, this.settings) && (this.level.format === "none" || isSameJson(reading(level), reading(this.level)));
  }

  #update(reply) {
    const before = this.bodies;
    this.bodies = new Map();
    for (const [id, state] of Object.entries(reply.bodies)) {
      if (this.#definitions.has(id)) this.bodies.set(id, withShape({ ...this.#definitions.get(id), ...state }));
    }
    // A collected coin is gone by now, but its mark belongs where it was.
    const place = ({ point, body }) => point ?? (this.bodies.get(body) ?? before.get(body))?.centre;
    const fresh = reply.events.slice(-EVENTS_KEPT).map((event) => ({ ...event, at: place(event) }));
    this.events = [...fresh.reverse(), ...this.events].slice(0, EVENTS_KEPT);
    this.missed += reply.missed;
    this.trail = this.trail.filter(({ tick }) => tick > reply.tick - TRAIL_TICKS && tick < reply.tick);
    const { chosen } = this;
    if (chosen) this.trail.push({ tick: reply.tick, at: chosen.centre });
    this.#last = reply;
  }
}

const isSameJson = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const boundsByLevel = new WeakMap();

/** The box around a level's solids and its bounds, or null if it has neither. */
function levelBounds(level, dimensions) {
  if (!boundsByLevel.has(level)) {
    const [left, top, width, height] = level.bounds, lifted = (point) => [...point, 0].slice(0, dimensions);
    const corner = level.box_bounds?.slice(0, 3);
    const point = (centre) => ({ centre: lifted(centre), extent: [0, 0, 0] });
    const hasBounds = width && height && (level.edges.length || (dimensions === 2 && level.format !== "native"));
    const shapes = [
      ...(hasBounds ? [boxBetween(lifted([left, top]), lifted([left + width, top + height]))] : []),
      ...level.edges.flatMap((edge) => [point(edge.from), point(edge.to)]),
      ...(level.box_bounds ? [boxBetween(corner, plus(corner, level.box_bounds.slice(3)))] : []),
    ];
    boundsByLevel.set(level, shapes.length ? boundsOf(shapes) : null);
  }
  return boundsByLevel.get(level);
}
