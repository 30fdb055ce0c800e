// Follows one feed on the screen, and steps it while the user has the clock.

import { call } from "./api.js";
import { Camera } from "./camera.js";
import { draw } from "./drawing.js";
import { byId } from "./elements.js";
import { Keyboard } from "./keyboard.js";
import { showError, showFeed, showScreen } from "./panels.js";

const IDLE_MS = 100; // Between looks at a world that stands still
const LIVE_MS = 1000; // How long after a change a world still counts as running
const LONGEST_STEP_SECONDS = 0.1; // A slow or hidden page slows the game, rather than skipping part of it.
const MOST_TICKS = 1000;

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Session {
  feed = null;
  #mode = "watching"; // or "playing", or "paused"
  #chores = []; // What the user asked for. Only `run` calls the server, so replies never overtake each other.
  #steppedUntil = 0; // The moment that the world has caught up with
  #changedAt = -Infinity;
  #camera = new Camera(byId("canvas"), () => this.#show(), (point) => this.#choose(point));
  #keyboard = new Keyboard(
    new Map([
      ["p", (repeated) => repeated || this.toggle()],
      ["n", (repeated) => (repeated && this.#chores.length) || this.stepOnce()],
      ["r", (repeated) => repeated || this.reset()],
    ]),
    () => this.feed?.isWorld && !byId("viewing").hidden,
  );

  open(feed) {
    this.feed = feed;
    this.#chores = [];
    this.#changedAt = -Infinity;
    this.#setMode("watching");
  }

  toggle() {
    this.#setMode(this.#mode === "playing" ? "paused" : "playing");
    this.#steppedUntil = performance.now();
    this.#keyboard.forgetTaps();
    if (this.#mode === "playing" && this.feed.player) this.#camera.approach(this.feed.player);
  }

  stepOnce() {
    this.#setMode("paused");
    this.#chores.push((feed) => this.#step(feed, 1));
  }

  reset() {
    this.#chores.push((feed) => call("POST", `${feed.path}/reset`));
  }

  /** Runs for ever, and hands what goes wrong to `failed`. A hidden tab gets no frames, so it asks for nothing. */
  async run(failed) {
    for (;;) {
      await new Promise(requestAnimationFrame);
      const { feed } = this, began = performance.now();
      try {
        if (feed?.level) await this.#act(feed);
        if (feed) await this.#look(feed);
      } catch (error) {
        if (feed === this.feed) await failed(error);
      }
      const isLive = performance.now() - this.#changedAt < LIVE_MS;
      this.#showMode(isLive);
      // An onlooker leaves the server at least as much time as it takes.
      if (this.#mode !== "playing") await sleep(Math.max(performance.now() - began, isLive ? 0 : IDLE_MS));
    }
  }

  async #act(feed) {
    try {
      while (this.#chores.length && feed === this.feed) await this.#chores.shift()(feed);
      if (this.#mode === "playing" && feed === this.feed) await this.#keepTime(feed);
    } catch (error) {
      this.#setMode("watching");
      showError(error.message);
    }
  }

  /** Rounding gives one tick in every frame when their rates are alike. */
  async #keepTime(feed) {
    const now = performance.now(), tick = feed.settings.dt * 1000;
    this.#steppedUntil = Math.max(this.#steppedUntil, now - Math.max(LONGEST_STEP_SECONDS * 1000, tick));
    const ticks = Math.min(Math.round((now - this.#steppedUntil) / tick), MOST_TICKS);
    if (ticks < 1) return;
    this.#steppedUntil += ticks * tick;
    await this.#step(feed, ticks);
  }

  #step(feed, ticks) {
    return feed.step(ticks, feed.player ? this.#keyboard.take(feed.player, feed.settings) : {});
  }

  async #look(feed) {
    const { level } = feed;
    if (!(await feed.look()) || feed !== this.feed) return;
    if (level) this.#changedAt = performance.now();
    if (feed.level !== level && !feed.wasEdited) this.#introduce(feed);
    if (feed.chosen) this.#camera.follow(feed.chosen);
    this.#show();
  }

  #introduce(feed) {
    byId("title").textContent = feed.id;
    byId("controls").hidden = !feed.isWorld;
    byId("member").hidden = feed.isWorld;
    showScreen("viewing");
    this.#camera.frame(feed);
  }

  #show() {
    if (!this.feed?.level) return;
    draw(byId("canvas"), this.#camera, this.feed);
    showFeed(this.feed);
  }

  /** The smallest body at a point. */
  #choose(point) {
    const holds = ({ centre, half }) => point.every((value, axis) => Math.abs(value - centre[axis]) <= half[axis]);
    const found = [...this.feed.bodies.values()].filter(holds).sort((one, other) => one.half[0] - other.half[0]);
    this.feed.choose(found[0]?.id);
  }

  #setMode(mode) {
    this.#mode = mode;
    byId("play").textContent = mode === "playing" ? "Pause" : "Play";
    this.#showMode(false);
  }

  #showMode(isLive) {
    byId("mode").textContent = this.#mode;
    byId("mode").classList.toggle("live", this.#mode === "playing" || (this.#mode === "watching" && isLive));
  }
}
