// Follows one feed on the screen, and does to it what the user asks.

import { call } from "./api.js";
import { byId, showError, showTrouble } from "./dom.js";
import { EDIT_MS } from "./drawing.js";
import { Driver } from "./driver.js";
import { Keyboard } from "./keyboard.js";
import { placePlayer } from "./levels.js";
import { markOwned, ownershipOf } from "./owned.js";
import { showFeed, showGone, showReplay, showScreen, showSearch } from "./panels.js";
import { Playback, Search } from "./plans.js";
import { ReplayPlayer } from "./replays.js";
import { Stage } from "./stage.js";

const IDLE_MS = 100; // Between polls of a world that stands still
const LONGEST_REST_MS = 250;
const LIVE_MS = 1000; // How long after a change a world still counts as running

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Session {
  feed = null;
  #mode = "watching"; // or "playing", or "paused"
  #driver = null;
  #replay = null; // While the world plays one, this moves it in place of the driver.
  #hasLostReplay = false;
  #oldDrivers = []; // The drivers and replay players of earlier feeds, which may have something left to settle
  #search = null;
  #actions = []; // What the user asked for. Only `run` changes the world, so replies never overtake each other.
  #wantsPlayer = false; // Whether the next click places one
  #changedAt = -Infinity;
  #stage = new Stage((pixel) => this.#click(pixel));
  #keyboard = new Keyboard(
    new Map([
      ["p", (repeated) => repeated || this.toggle()],
      ["n", (repeated) => (repeated && this.#actions.length) || this.stepOnce()],
      ["b", () => this.stepBack()],
      ["r", (repeated) => repeated || this.reset()],
      ["v", (repeated) => repeated || this.#stage.nextView()],
      ["c", (repeated) => repeated || this.#stage.toggleCut()],
      ["f", (repeated) => repeated || this.#stage.toggleFollowing()],
    ]),
    () => this.#canAct && !this.#replay,
  );

  constructor() {
    // A hidden or closed page gets no more frames.
    addEventListener("pagehide", () => this.#leave());
    document.addEventListener("visibilitychange", () => document.hidden && this.#leave());
  }

  get #canAct() {
    return Boolean(this.feed?.isWorld && this.feed.level && !this.feed.isGone && !byId("viewing").hidden);
  }

  open(feed) {
    if (this.#driver) this.#oldDrivers.push(this.#driver);
    if (this.#replay) this.#oldDrivers.push(this.#replay);
    this.feed?.close();
    this.#dropSearch();
    this.feed = feed;
    this.#driver = feed && new Driver(feed, () => this.#keyboard.takeInput(feed, this.#stage.camera.projection));
    this.#replay = null;
    this.#hasLostReplay = false;
    this.#actions = [];
    this.#changedAt = -Infinity;
    this.#wantsPlayer = false;
    this.#setMode("watching");
    showTrouble("feed", "");
  }

  toggle() {
    if (this.#mode === "playing") this.pause();
    else if (this.#canAct) this.play();
  }

  /** Plays as soon as there is a world to play. */
  play() {
    this.#setMode("playing");
    this.#driver.startClock();
    this.#replay?.startClock();
    if (this.#replay?.isOver) this.#replay.goTo(0);
    this.#keyboard.forgetTaps();
    this.#actions.push((feed) => feed.player && this.#stage.camera.approach(feed.player));
  }

  pause() {
    if (this.#mode === "playing") this.#setMode("paused");
  }

  stepOnce() {
    if (!this.#canAct) return;
    if (this.#replay) return this.scrub(this.#replay.step + 1);
    this.#setMode("paused");
    this.#actions.push(() => this.#driver.run(1));
  }

  stepBack() {
    if (this.#replay) this.scrub(this.#replay.step - 1);
  }

  /** Pauses a replay at a step. */
  scrub(step) {
    if (!this.#canAct || !this.#replay) return;
    this.#setMode("paused");
    this.#replay.goTo(step);
    this.#showReplay();
  }

  reset() {
    if (!this.#canAct) return;
    if (this.#replay) return this.#replay.goTo(0);
    this.#actions.push(async (feed) => {
      const ownership = ownershipOf(feed);
      await call("POST", `${feed.path}/reset`);
      this.#driver.forget();
      if (ownership) await markOwned(ownership); // Undoing an edit makes a new revision.
      await this.#poll(feed, true);
    });
  }

  offerPlace() {
    this.#wantsPlayer = !this.#wantsPlayer;
    this.#showPanels();
  }

  /** Starts a search, or stops the one that is under way. */
  search() {
    const wasSearching = this.#search && !this.#search.found;
    this.#dropSearch();
    if (wasSearching) return;
    this.pause();
    this.#actions.push(async (feed) => {
      await this.#driver.abandon();
      await this.#poll(feed);
      if (!feed.player || this.#search) return;
      this.#search = new Search(feed);
      this.#finishSearch(this.#search);
    });
  }

  /** The page goes on while the server searches. */
  async #finishSearch(search) {
    this.#showPanels();
    try {
      await search.run();
      this.#showPanels();
    } catch (error) {
      if (search !== this.#search) return;
      this.#dropSearch();
      if (!error.isOutage) showError(error.message);
    }
  }

  /** Runs for ever, and hands what goes wrong to `failed`. A hidden tab gets no frames, so it asks for nothing. */
  async run(failed) {
    for (;;) {
      await new Promise(requestAnimationFrame);
      while (this.#oldDrivers.length) await this.#oldDrivers.shift().abandon();
      const { feed } = this;
      const began = performance.now();
      try {
        if (feed?.level) await this.#applyActions(feed);
        if (feed) await this.#poll(feed, this.#replay?.hasMoved);
        showTrouble("feed", "");
      } catch (error) {
        if (feed === this.feed) {
          await ([404, 422].includes(error.status) ? this.#waitForWorld(feed, error) : failed(error));
        }
      }
      const now = performance.now();
      const isLive = now - this.#changedAt < LIVE_MS;
      if (feed?.edit) this.#stage.redraw();
      if (feed?.edit && now - feed.edit.at > EDIT_MS) feed.edit = null;
      this.#showMode(isLive);
      // While it only watches, the page rests about as long as the poll took, to leave the server time for others.
      if (this.#mode !== "playing") await sleep(Math.max(Math.min(now - began, LONGEST_REST_MS), isLive ? 0 : IDLE_MS));
    }
  }

  async #applyActions(feed) {
    try {
      while (this.#actions.length && feed === this.feed) await this.#actions.shift()(feed);
      if (feed !== this.feed) return;
      if (this.#replay) return await this.#moveReplay(this.#replay);
      const driver = this.#driver;
      if (this.#mode === "playing") await driver.keepTime();
      if (driver.playback?.isOver) {
        driver.playback = null;
        this.pause();
      }
      if (this.#mode !== "playing") await driver.releaseInputs();
    } catch (error) {
      if (feed !== this.feed) return;
      this.pause();
      if (error.isOutage || [401, 404].includes(error.status)) throw error;
      this.#driver.forget();
      showError(error.message);
    }
  }

  async #moveReplay(replay) {
    await replay.catchUp();
    if (replay === this.#replay && this.#mode === "playing") await replay.keepTime();
    if (replay === this.#replay && replay.isOver) this.pause();
  }

  /** A world plays a replay for as long as it is the one that this browser opened the replay in. */
  #followReplay(feed) {
    this.#replay?.acceptPoll();
    const ownership = ownershipOf(feed);
    if (ownership?.replay) {
      this.#replay ??= new ReplayPlayer(feed, ownership);
      this.#hasLostReplay = false;
    } else if (this.#replay) {
      this.#replay = null;
      this.#hasLostReplay = true;
      this.#stopDriving();
      this.#showPanels();
    }
    this.#showReplay();
  }

  /** `isOwnDoing` says that a new level would come from the user's own request. */
  async #poll(feed, isOwnDoing = false) {
    const wasShown = Boolean(feed.level);
    const changes = await feed.poll();
    if (feed !== this.feed) return;
    this.#followReplay(feed);
    if (!changes) return;
    if (wasShown) this.#changedAt = performance.now();
    if (changes.isNew && wasShown && !isOwnDoing) this.#stopDriving();
    if (this.#search && this.#search.revision !== feed.revision) this.#dropSearch();
    if (changes.isNew) showScreen("viewing");
    this.#stage.show(feed, changes);
    this.#showPanels();
  }

  /** The address stays, so that a world of that id is shown when there is one. */
  #waitForWorld(feed, error) {
    feed.isGone = true;
    this.#stopDriving();
    showTrouble("feed", "");
    showGone(feed, error);
    return sleep(LONGEST_REST_MS);
  }

  /** Goes back to watching: whatever world has this id now, the user has not asked to play it. */
  #stopDriving() {
    this.#actions = [];
    this.#driver.forget();
    this.#dropSearch();
    this.#setMode("watching");
  }

  #leave() {
    this.pause();
    this.#driver?.abandon();
  }

  #playPlan(target) {
    const search = this.#search;
    this.#actions.push(async (feed) => {
      this.#driver.forget();
      await search.rewind();
      feed.choose(search.body);
      this.#driver.playback = new Playback(target, search.found.reached[target]);
      this.play();
    });
  }

  #dropSearch() {
    this.#search?.stop();
    this.#search = null;
    showSearch(null);
  }

  #click(pixel) {
    const { feed } = this;
    if (!feed?.level) return;
    if (this.#canAct && this.#placesOnClick()) {
      const point = this.#stage.pointAt(pixel);
      this.#actions.push(async () => {
        if (feed.player) return; // The second click of a double one
        await placePlayer(feed, point);
        feed.choose(null);
        await this.#poll(feed, true);
      });
      this.#wantsPlayer = false;
    } else {
      feed.choose(this.#stage.bodyAt(pixel)?.id);
      this.#showPanels();
    }
  }

  /** A click changes another program's world only after the user has pressed the button. */
  #placesOnClick() {
    if (this.#replay) return false;
    return !this.feed.player && (this.#wantsPlayer || Boolean(ownershipOf(this.feed)));
  }

  #showPanels() {
    if (!this.feed?.level || this.feed.isGone) return;
    showFeed(this.feed, this.feed.isWorld && this.#placesOnClick(), Boolean(this.#replay));
    showSearch(this.#search, (target) => this.#playPlan(target));
  }

  #showReplay() {
    showReplay(this.#replay, this.#hasLostReplay);
  }

  #setMode(mode) {
    this.#mode = mode;
    byId("play").textContent = mode === "playing" ? "Pause" : "Play";
    this.#showMode(false);
  }

  #showMode(isLive) {
    const target = this.#driver?.playback?.target;
    let text = this.#mode;
    if (this.feed?.isGone) text = "waiting";
    else if (target) text += ` · plan to ${target}`;
    if (byId("mode").textContent !== text) byId("mode").textContent = text;
    byId("mode").classList.toggle("live", this.#mode === "playing" || (text === "watching" && isLive));
  }
}
