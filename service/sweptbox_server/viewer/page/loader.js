// Makes worlds from the user's files, and loads the one that is shown again when its options change.
//
// A load is all that it takes to make a world again: the `upload`'s key, one `level` of that, and its `options`. Once
// it has made a world, it also has that world's `id` and `origin`, and owned.js keeps it. A load `isOutdated`
// if its files have been dropped again since its world was made, and `isLeftOut` if they came without its level.

import { isBusy, runUserAction } from "./actions.js";
import { go } from "./address.js";
import { readOptions } from "./api.js";
import { createElement, isErrorShown } from "./dom.js";
import { findUpload } from "./file_store.js";
import { levelButtons, showLevels } from "./level_panel.js";
import { OptionsBox, asLine } from "./options_box.js";
import { allLoads, loadOf, remember } from "./owned.js";
import { USUAL_GRAVITY } from "./placing.js";
import {
  LOOSE,
  areOfSameFormats,
  isCertainPlace,
  isNamesake,
  knownUploads,
  loadOfLevel,
  passOn,
  placesOf,
  putInPlace,
  storeUpload,
} from "./recognising.js";
import { findLevels, openLevel, randomKey, readUpload } from "./uploads.js";

export class Loader {
  #session;
  #box = new OptionsBox((target) => runUserAction(() => this.#useTypedOptions(target)));
  #refused = null; // The last load that failed, with its upload as `held`. The box is for it while its error shows.

  constructor(session) {
    this.#session = session;
    session.whenShown(() => this.show());
    addEventListener("storage", () => {
      session.showPanels(); // Another tab may have been given newer files.
      this.show();
    });
  }

  get #shown() {
    return loadOf(this.#session.feed);
  }

  /** Opens dropped files. Loose ones join the files that they last came with; if that is in doubt, it asks. */
  async takeFiles(entries) {
    const places = placesOf(entries, await knownUploads(this.#refused?.held));
    if (places.length === 0) return this.openFiles(entries);
    const isCertain = places.length === 1 && isCertainPlace(places[0], this.#shown?.level);
    if (isCertain) return this.openFiles(entries, places[0]);
    const button = (label, place, game) =>
      createElement("button", { onclick: () => runUserAction(() => this.openFiles(entries, place, game)) }, label);
    const labelOf = ({ folder, paths, id }) => paths.join(", ") + (!folder && id ? ` of the world ${id}` : "");
    const question = new Error(`Which is this? A browser does not tell which folder ${entries[0].path} came from.`);
    question.choices = places.map((place) => button(labelOf(place), place));
    question.choices.push(button("None of these", null, randomKey()));
    throw question;
  }

  /**
   * Opens files at the level of them that was open last, by themselves or in a `place` (see recognising.js).
   * Text that was just typed in the box is for them.
   */
  async openFiles(entries, place, game = place?.game ?? LOOSE) {
    const refused = this.#box.target === this.#refused ? this.#refused : null;
    this.#refused = null;
    const { choice, options } = this.#box.isEdited ? await this.#box.read() : {};
    const edited = place?.levelPaths ?? [];
    const files = place ? putInPlace(entries, place) : entries;
    const wanted = { ...options, path: edited[0], ...choice };
    const { upload, chosen } = await readUpload(files, wanted, game).catch((error) => {
      throw withSubject(error, entries.length > 1 ? "The files" : entries[0].path);
    });
    if (place && !areOfSameFormats(upload, place)) return this.openFiles(entries, null, place.folder ? LOOSE : game);
    const offered = upload.levels.filter(({ path }) => !edited.length || edited.includes(path));
    const loads = [this.#shown, ...allLoads()];
    const last = loads.map((load) => offered.find((one) => isNamesake(load?.level, one))).find(Boolean);
    const level = choice || !last ? chosen : last;
    try {
      await this.#open(upload, level, options ?? loadOfLevel([refused, ...loads], level)?.options ?? {});
    } finally {
      await passOn(upload, this.#refused?.level);
    }
  }

  /** Loads the shown world again with a `legend` or a `player`, as text, which the server merges with its own. */
  async addOptions(line) {
    const load = this.#shown;
    await this.#reload(load, await readOptions(`${asLine(load.options)} ${line}`));
  }

  /** Switching it on goes back to the level's own gravity, or to the usual one if the level has none. */
  async setGravity(isOn) {
    const load = this.#shown;
    const { settings, isFlat } = this.#session.feed;
    const vector = (down) => [0, down, 0].slice(0, settings.dimensions);
    if (!isOn) return this.#reload(load, { ...load.options, gravity: vector(0) });
    const { gravity, ...others } = load.options;
    const plain = await this.#reload(load, settings.dimensions === 3 ? { dimensions: 3, ...others } : others);
    if (plain.hasGravity) return;
    const yIsUp = settings.dimensions === 3 && !isFlat;
    await this.#reload(plain, { ...plain.options, gravity: vector(yIsUp ? -USUAL_GRAVITY : USUAL_GRAVITY) });
  }

  async #useTypedOptions(load) {
    if (!load) throw new Error("Drop a level's file, or choose one. The options in the box then apply to it.");
    const { choice, options } = await this.#box.read();
    if (!choice) return this.#reload(load, options);
    const upload = await this.#uploadOf(load, load.options);
    const { levels, chosen } = await findLevels(upload.files, { path: load.level.path, ...choice }, load.level.game);
    // What the box held already was for the level that it showed.
    const isTyped = ([name, value]) => JSON.stringify(value) !== JSON.stringify(load.options[name]);
    const typed = Object.fromEntries(Object.entries(options).filter(isTyped));
    await this.#open(upload, levels[chosen], { ...loadOfLevel(allLoads(), levels[chosen])?.options, ...typed });
  }

  async #reload(load, options) {
    return this.#open(await this.#uploadOf(load, options), load.level, options, load.origin && load);
  }

  /** If the browser has lost the files, `options` wait for them. */
  async #uploadOf(load, options) {
    const upload = load.held ?? (await findUpload(load.upload));
    if (upload) return upload;
    remember({ ...load, options });
    const { folder, file } = load.level;
    throw new Error(`This browser no longer has ${folder || file}. Drop it again; the options will apply to it.`);
  }

  /** Makes a world and shows it. Resolves to its load. */
  async #open(upload, level, options, earlier = null) {
    const load = { name: level.name, upload: upload.key, level, options };
    earlier ??= [this.#shown, ...allLoads()].find((known) => isNamesake(known?.level, level));
    let reply;
    try {
      reply = await openLevel(upload, level, options, earlier);
    } catch (error) {
      this.#refused = { ...load, held: upload };
      error.choices = levelButtons(upload.levels, level, (other) => this.#pick(upload, other));
      throw withSubject(error, level.name, level.path);
    }
    const { id, player, spared, settings } = reply;
    const isLeftOut = earlier?.upload === upload.key && earlier.isLeftOut;
    const made = { ...load, id, player, spared, isLeftOut, origin: reply.level.origin };
    remember(made);
    this.#refused = null;
    this.#box.show(made);
    go(`worlds/${id}`);
    await storeUpload(upload);
    return { ...made, hasGravity: settings.gravity.some(Boolean) };
  }

  /** Opens another level of the same files, with the options that it had last, and from its newest files. */
  #pick(upload, level) {
    runUserAction(async () => {
      const isThatLevel = (other) => isNamesake(level, other);
      const newest = (await knownUploads(upload)).find(({ levels }) => levels.some(isThatLevel));
      const latest = newest.levels.find(isThatLevel);
      await this.#open(newest, latest, loadOfLevel(allLoads(), latest)?.options ?? {});
    });
  }

  /** Fills the box of options and the list of levels for what is shown. */
  async show() {
    const { feed } = this.#session;
    const load = this.#shown;
    if (isBusy() || (feed && !feed.level && !feed.isGone)) return;
    this.#box.show((isErrorShown() && this.#refused) || load);
    if (!isErrorShown()) this.#refused = null;
    const upload = load && (await findUpload(load.upload));
    if (load === this.#shown) showLevels(upload, load?.level, (level) => this.#pick(upload, level));
  }
}

/** Says in an error what did not load. The server's message need not begin with that file's `path` then. */
function withSubject(error, subject, path = subject) {
  const prefix = `${path}: `;
  const reason = error.message.startsWith(prefix) ? error.message.slice(prefix.length) : error.message;
  error.message = `${subject} did not load: ${reason}`;
  return error;
}
