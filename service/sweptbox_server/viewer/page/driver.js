// Steps a world in real time while the user has the clock, from the keyboard or from a plan.

const LONGEST_STEP_SECONDS = 0.1; // A slow or hidden page slows the game, rather than skipping part of it.
const MAX_TICKS = 1000;

export class Driver {
  playback = null;
  #feed;
  #takeInput;
  #steppedUntil = 0; // The moment that the world has caught up with
  #moving = new Set(); // The bodies whose `move` the server holds on this page's word

  /** `takeInput` gives the input of the feed's player. */
  constructor(feed, takeInput) {
    this.#feed = feed;
    this.#takeInput = takeInput;
  }

  startClock() {
    this.#steppedUntil = performance.now();
  }

  /** Rounding gives one tick in every frame when their rates are alike. */
  async keepTime() {
    const now = performance.now(), tick = this.#feed.settings.dt * 1000;
    this.#steppedUntil = Math.max(this.#steppedUntil, now - Math.max(LONGEST_STEP_SECONDS * 1000, tick));
    const ticks = Math.min(Math.round((now - this.#steppedUntil) / tick), MAX_TICKS);
    if (ticks < 1) return;
    this.#steppedUntil += ticks * tick;
    await this.run(ticks);
  }

  async run(ticks) {
    const { playback } = this, { player } = this.#feed;
    if (!playback) return this.#step({ ticks, inputs: { ...this.#stopInputs(), ...(player && { [player.id]: this.#takeInput() }) } });
    while (ticks > 0 && !playback.isOver) {
      const step = playback.nextStep(ticks);
      await this.#step(step);
      ticks -= step.ticks;
    }
  }

  /** Takes back every held `move`, which would otherwise steer the next program's steps. A paused plan keeps its own. */
  async releaseInputs(options) {
    const inputs = this.#stopInputs();
    if (!this.playback && Object.keys(inputs).length) await this.#step({ ticks: 0, inputs }, options);
  }

  /** Ends a plan and lets go, even as the page closes. If the world or the server has gone, nothing is held. */
  async abandon() {
    this.playback = null;
    await this.releaseInputs({ keepalive: true }).catch(() => {});
  }

  /** For a world that is no longer the one that was driven. */
  forget() {
    this.#moving.clear();
    this.playback = null;
  }

  #stopInputs() {
    const { bodies } = this.#feed, ids = [...this.#moving].filter((id) => bodies.get(id)?.controller);
    return Object.fromEntries(ids.map((id) => [id, { move: bodies.get(id).centre.map(() => 0) }]));
  }

  async #step(step, options) {
    const moves = Object.entries(step.inputs ?? {}).filter(([, { move }]) => move);
    for (const [id, { move }] of moves) if (move.some(Boolean)) this.#moving.add(id); // Even if the reply is lost
    await this.#feed.step(step, options);
    for (const [id, { move }] of moves) if (!move.some(Boolean)) this.#moving.delete(id);
  }
}
