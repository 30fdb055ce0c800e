// Asks the server which levels some files hold, and has it make a world from one of them.

import { call } from "./api.js";
import { baseName, copyFiles, encodeFiles } from "./files.js";
import { freeId } from "./owned.js";

export const randomKey = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

/**
 * Resolves to an `upload` (see file_store.js), and to the level that the options `path` and `level` have `chosen`.
 * `looseGame` is the `game` of the levels that are in no folder.
 */
export async function readUpload(entries, options, looseGame) {
  const files = await copyFiles(entries);
  const { levels, chosen } = await findLevels(files, options, looseGame);
  return { upload: { key: randomKey(), droppedAt: Date.now(), files, levels }, chosen: levels[chosen] };
}

/** Resolves to the `levels` in some files, and the place among them of the one that is `chosen`. */
export async function findLevels(files, options, looseGame) {
  const request = { files: await encodeFiles(files), options: withDimensions(options) };
  const { levels, chosen } = await call("POST", "levels/find", request);
  return { levels: named(levels, files, looseGame), chosen };
}

/**
 * Gives each level its `file` and its `title` in that, each as short as tells it from the others, and a `name` of
 * both. One that is alone in its file has no title, but may have a `nameInFile`. Its `folder` is the one that was
 * dropped, if any, or else the zip. Levels of the same `game` can replace each other's worlds.
 */
function named(levels, files, looseGame) {
  const archive = files.length === 1 && /\.zip$/i.test(files[0].path) && files[0].path;
  const pathsByName = Map.groupBy(new Set(levels.map(({ path }) => path)), baseName);
  const namesakes = Map.groupBy(levels, ({ path, name }) => `${path}:${name}`);
  return levels.map(({ path, level, name, format, has_height }) => {
    const file = pathsByName.get(baseName(path)).length > 1 ? path : baseName(path);
    const nameInFile = namesakes.get(`${path}:${name}`).length > 1 ? `${name} (${level})` : name;
    const title = level === null ? "" : nameInFile;
    const kind = format && (has_height ? `${format} in 3D` : format);
    const folder = archive || (path.includes("/") ? path.split("/")[0] : "");
    const game = folder || looseGame;
    return { path, level, kind, folder, game, file, nameInFile, title, name: title ? `${file}: ${title}` : file };
  });
}

/** A gravity of three numbers asks for a 3D world. */
const withDimensions = (options) => (options.gravity?.length === 3 ? { dimensions: 3, ...options } : options);

/**
 * Makes a world, and resolves to the server's reply. The world of an `earlier` load is replaced if it has only been
 * played. Otherwise that one is `spared`, and the new world gets an id of its own.
 */
export async function openLevel(upload, { path, level, file, title }, options, earlier) {
  const request = {
    files: await encodeFiles(upload.files),
    options: { ...withDimensions(options), path, ...(level !== null && { level }) },
    select: [],
  };
  const send = (id, origin) => call("POST", `worlds/${id}/open`, { ...request, expect_origin: origin });
  try {
    if (earlier) return await send(earlier.id, earlier.origin);
  } catch (error) {
    if (error.status !== 409) throw error;
  }
  return { ...(await send(await freeId(file, title), "")), spared: earlier?.id };
}
