// Asks the server what a body can reach, and hands out a found plan tick by tick.

import { call, get } from "./api.js";
import { markOwned, ownershipOf } from "./owned.js";

const AVOIDED = "hazard";

/** A search from the world's present state, which is kept so that each plan can start from it. */
export class Search {
  found = null; // The reply: `reached`, `unreached` and `exhausted`
  #start = null;
  #stopping = new AbortController();

  constructor(feed) {
    this.feed = feed;
    this.body = feed.player.id;
    this.tick = feed.tick;
    this.revision = feed.revision;
  }

  /** The layers of the triggers that are worth reaching: goals and coins, or else all but hazards and zones. */
  static targetsOf({ bodies }) {
    const triggers = [...bodies.values()].filter(
      (body) => body.trigger && !body.zone && ![body.layer].flat().includes(AVOIDED),
    );
    const layers = [...new Set(triggers.flatMap((body) => body.layer))];
    const usual = layers.filter((layer) => ["goal", "coin"].includes(layer));
    return usual.length ? usual : layers;
  }

  async run() {
    const { path } = this.feed;
    const options = { signal: this.#stopping.signal };
    const { hash } = await get(`${path}/hash`, options);
    const snapshot = await get(`${path}/snapshot`, options);
    this.#start = { hash, snapshot };
    const request = { body: this.body, targets: Search.targetsOf(this.feed), avoid: [AVOIDED] };
    this.found = await call("POST", `${path}/reach`, request, options);
  }

  stop() {
    this.#stopping.abort();
  }

  /** Puts the world back where the search began, if it has moved on. */
  async rewind() {
    const { feed } = this;
    const ownership = ownershipOf(feed);
    if ((await get(`${feed.path}/hash`)).hash === this.#start.hash) return;
    await call("PUT", `${feed.path}/snapshot`, this.#start.snapshot);
    if (ownership) await markOwned(ownership);
    await feed.poll();
    this.revision = feed.revision;
  }
}

export const ticksOf = (plan) => plan.reduce((sum, { ticks = 1 }) => sum + ticks, 0);

export class Playback {
  #moves;

  constructor(target, plan) {
    this.target = target;
    this.#moves = [...plan];
  }

  get isOver() {
    return !this.#moves.length;
  }

  /** The fields of the next step, of at most so many ticks. A move's buttons are pressed only in its first part. */
  nextStep(most) {
    const move = this.#moves.shift();
    const { ticks = 1 } = move;
    if (ticks > most) this.#moves.unshift({ ticks: ticks - most });
    return { ...move, ticks: Math.min(ticks, most) };
  }
}
