// Recognises what is dropped again: which earlier level a level is, and where files that come loose belong.
//
// A browser tells nothing of where a file lies but the names within the folder that was dropped. So a game is known by
// that folder's name, and a loose file by its own.

import { findUpload, keepUpload } from "./file_store.js";
import { baseName } from "./files.js";
import { allLoads, changeOwned } from "./owned.js";

/** The `game` of files that came in no folder, unless the user has said that they are of a new one */
export const LOOSE = "";
const UPLOADS_KEPT = 30;
const COMPANION = /\.(tsx|tsj|tx|tj|ldtkl|toml|tiled-project)$/i;
const NEVER_A_PART = /\/|\.zip$/i; // A folder or a zip is a whole game.

/** Whether `old` is an earlier version of a level. */
export function isNamesake(old, level) {
  if (!old || old.game !== level.game) return false;
  const isSameFile = old.path === level.path || old.file === level.file;
  const areAloneInIt = old.level === null && level.level === null;
  return isSameFile && (areAloneInIt || old.nameInFile === level.nameInFile);
}

/** A file that is too broken to show its format may have any. */
const haveOneFormat = (old, level) => !old.kind || !level.kind || old.kind === level.kind;

/** Whether a namesake is the same level, so that its options still apply. */
const isSameLevel = (old, level) => isNamesake(old, level) && haveOneFormat(old, level);

/** Of some loads, the first that is of this level. */
export const loadOfLevel = (loads, level) => loads.find((load) => isSameLevel(load?.level, level));

/** Resolves to the uploads that worlds were made from, and to any `other`, newest first. */
export async function knownUploads(other) {
  const keys = new Set(allLoads().map(({ upload }) => upload));
  const uploads = [other, ...(await Promise.all([...keys].map(findUpload)))];
  return uploads.filter(Boolean).sort((one, two) => two.droppedAt - one.droppedAt);
}

/** Keeps an upload in the browser, along with those of the latest loads. */
export function storeUpload(upload) {
  const keys = [...new Set(allLoads().map((load) => load.upload))];
  return keepUpload(upload, new Set(keys.slice(0, UPLOADS_KEPT)));
}

/** Gives an upload's files to the worlds of its levels. A level that was `refused` keeps its old files. */
export function passOn(upload, refused) {
  changeOwned((load) => {
    if (!load.origin || load.upload === upload.key || (refused && isNamesake(load.level, refused))) return load;
    const old = load.level;
    const level = upload.levels.find((one) => isSameLevel(old, one));
    if (level) return { ...load, upload: upload.key, name: level.name, level, isOutdated: true, isLeftOut: false };
    const isOfGame = upload.levels.some(({ game, path }) => game === old.game && (old.folder || path === old.path));
    return isOfGame && !refused ? { ...load, isLeftOut: true } : load;
  });
  return storeUpload(upload);
}

/**
 * Returns each place among some uploads where loose files may belong: an `upload` of a `game` that has namesakes of
 * them all, with the `paths` of those. `levelPaths` are the ones that hold levels, and `id` is a world of one of them.
 */
export function placesOf(entries, uploads) {
  if (entries.some(({ path }) => NEVER_A_PART.test(path))) return [];
  const versions = Map.groupBy(uploads, ({ key, levels }) => levels[0].folder || key);
  const places = new Map();
  for (const [upload] of versions.values()) {
    const { game, folder } = upload.levels[0];
    const opened = allLoads().filter((load) => load.upload === upload.key);
    const levels = [...upload.levels, ...opened.map(({ level }) => level)];
    for (const paths of namesakesIn(upload, entries)) {
      const levelPaths = paths.filter((path) => levels.some((level) => level.path === path));
      const id = opened.find(({ level }) => paths.includes(level.path))?.id;
      const key = [game, ...paths].join();
      if (!places.has(key)) places.set(key, { upload, game, folder, paths, levelPaths, id });
    }
  }
  return [...places.values()];
}

/** Whether files surely belong in the only place that they have. `shown` is the level that the user is looking at. */
export function isCertainPlace({ folder, paths, levelPaths }, shown) {
  const isOfOtherFolder = folder && shown?.folder && folder !== shown.folder;
  return !isOfOtherFolder && (levelPaths.length > 0 || paths.every((path) => COMPANION.test(path)));
}

/** Returns the ways to pair loose files with those of an upload. Files that lie side by side are paired together. */
function namesakesIn({ files }, entries) {
  const pathsByName = Map.groupBy(files.map(({ path }) => path), baseName);
  const candidates = entries.map(({ path }) => pathsByName.get(path));
  if (!candidates.every(Boolean)) return [];
  const folderOf = (path) => path.slice(0, path.lastIndexOf("/") + 1);
  const most = candidates.reduce((one, other) => (other.length > one.length ? other : one));
  return most.map((anchor) =>
    candidates.map((paths) => paths.find((path) => folderOf(path) === folderOf(anchor)) ?? paths[0]),
  );
}

/** Whether files have kept their format in a place, where they gave an `upload`. If not, they only share a name. */
export function areOfSameFormats(upload, place) {
  const firstOf = ({ levels }, path) => levels.find((level) => level.path === path) ?? {};
  return place.levelPaths.every((path) => haveOneFormat(firstOf(place.upload, path), firstOf(upload, path)));
}

/** Returns the files of a place's upload, with loose ones instead of their namesakes. */
export function putInPlace(entries, { upload, paths }) {
  return upload.files.map(({ path, file }) => ({ path, file: entries[paths.indexOf(path)]?.file ?? file }));
}
