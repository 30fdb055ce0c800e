// Opens a replay file as a world, and moves that world through the replay: at its true speed, or to a chosen step.

import { call } from "./api.js";
import { readFiles } from "./files.js";
import { idFor, markOwned, ownershipOf, storeOwnership } from "./owned.js";

const MAGIC = "SWEPTREP";
const MAX_LAG_MS = 250; // A slow page slows the replay, rather than skipping much of it.
const FRAME_MS = 16;

/** A file that cannot be read counts as a level, whose loader says so. */
async function isReplay({ file }) {
  const head = file.slice(0, MAGIC.length);
  return (await head.text().catch(() => "")) === MAGIC;
}

export async function areReplays(entries) {
  for (const entry of entries) if (!(await isReplay(entry))) return false;
  return true;
}

/** Resolves to the world's id. As with a level, the same name replaces this browser's world of it. */
export async function openReplay(entries) {
  if (entries.length > 1) throw new Error(`Those are ${entries.length} replays; drop one at a time.`);
  const { name, payload } = await readFiles(entries);
  const id = await idFor(name);
  try {
    const reply = await call("PUT", `worlds/${id}/replay`, payload);
    const start = { ...placeOf(reply, 0), isEnd: false }; // Even a replay of no steps may hold edits.
    await markOwned({ id, name, replay: start });
  } catch (error) {
    error.message = `${name} did not open: ${error.message}`;
    throw error;
  }
  return id;
}

/** What the page keeps of the reply to a seek for the step `asked`. */
function placeOf({ step, step_count, seconds_played, same_physics, difference }, asked) {
  const isBlocked = Boolean(difference) && step < asked;
  return { step, step_count, seconds_played, same_physics, difference, isEnd: step === step_count || isBlocked };
}

/** The server tells a replay's place only to whoever seeks, so that is kept with the ownership, through reloads. */
export class ReplayPlayer {
  place;
  hasMoved = false; // Whether the feed has yet to see a seek
  #feed;
  #ownership;
  #wanted = null; // The step that the user last asked for, until the world is there
  #playedUntil = 0; // The moment that the world has caught up with
  #stepMs = 0; // How long a step of the last seek lasted

  constructor(feed, ownership) {
    this.#feed = feed;
    this.#ownership = ownership;
    this.place = ownership.replay;
    this.startClock();
  }

  /** The step that the world is at, or on its way to. */
  get step() {
    return this.#wanted ?? this.place.step;
  }

  get isOver() {
    return this.#wanted === null && this.place.isEnd;
  }

  startClock() {
    this.#playedUntil = performance.now();
  }

  /** Only the last step that was asked for before `catchUp` is sought. */
  goTo(step) {
    this.#wanted = Math.min(Math.max(step, 0), this.place.step_count);
  }

  async catchUp() {
    const wanted = this.#wanted;
    if (wanted === null) return;
    try {
      await this.#seek(wanted);
    } finally {
      if (this.#wanted === wanted) this.#wanted = null;
    }
    this.startClock();
  }

  /** Plays the steps that are due. A step's length is known only once it is played, so the wait for it comes after. */
  async keepTime() {
    const now = performance.now();
    const tickMs = this.#feed.settings.dt * 1000;
    const isDue = () => now - this.#playedUntil >= tickMs / 2;
    const hasTimeLeft = () => performance.now() - now < FRAME_MS;
    this.#playedUntil = Math.max(this.#playedUntil, now - Math.max(MAX_LAG_MS, tickMs));
    while (isDue() && hasTimeLeft() && this.#wanted === null && !this.place.isEnd) {
      // Empty steps say nothing of the next ones, so a step is expected to hold a tick at least.
      const expectedMs = Math.max(this.#stepMs, tickMs);
      const steps = Math.max(Math.round((now - this.#playedUntil) / expectedMs), 1);
      const before = this.place;
      await this.#seek(before.step + steps);
      const playedMs = (this.place.seconds_played - before.seconds_played) * 1000;
      this.#playedUntil += playedMs;
      this.#stepMs = playedMs / steps;
    }
  }

  /** Follows a poll. A level that the replay has loaded or edited has a new revision, and is still this browser's. */
  acceptPoll() {
    if (this.hasMoved) {
      this.#ownership = { ...this.#ownership, revision: this.#feed.revision, replay: this.place };
      storeOwnership(this.#ownership);
    }
    this.hasMoved = false;
    this.place = ownershipOf(this.#feed)?.replay ?? this.place; // Another tab may have moved it.
  }

  /** Keeps the world this browser's, although no poll will follow the last seek. */
  async abandon() {
    const ownership = ownershipOf(this.#ownership);
    if (ownership && this.hasMoved) await markOwned(ownership).catch(() => {});
  }

  async #seek(step) {
    let reply;
    try {
      reply = await call("POST", `${this.#feed.path}/seek`, { step, select: [] });
    } catch (error) {
      if (error.status === 409) return this.#giveUp();
      throw error;
    }
    if (reply.cancelled) throw new Error(`The server stopped on its way to step ${step}; try again to go on.`);
    if (reply.step < this.place.step) this.#feed.forgetPast();
    this.place = placeOf(reply, step);
    this.hasMoved = true;
  }

  /** The server has forgotten the replay, so the next poll finds an ordinary world. */
  #giveUp() {
    storeOwnership({ ...this.#ownership, replay: null });
    this.place = { ...this.place, isEnd: true };
    this.hasMoved = false;
  }
}
