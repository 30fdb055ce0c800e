// Takes the user's files, dropped or chosen, and turns them into the payload of a request.

import { byId } from "./dom.js";

const MAX_FILES = 2000;
// Pictures, sounds and hidden files, which lie beside many maps
const IGNORED = /(^|\/)\.|\.(png|jpe?g|gif|bmp|webp|svg|ase|aseprite|psd|wav|ogg|mp3|ttf|otf)$/i;
const baseName = (path) => path.split("/").at(-1);

/** `open` gets a promise of {path, file} entries. */
export function acceptFiles(open) {
  const highlight = (event, on) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", on);
  };
  addEventListener("dragover", (event) => highlight(event, true));
  addEventListener("dragleave", (event) => highlight(event, false));
  addEventListener("drop", (event) => {
    highlight(event, false);
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    if (items.length) open(listFiles(items.map((item) => [item.getAsFile(), item.webkitGetAsEntry()])));
  });
  byId("choose").onclick = () => byId("files").click();
  byId("files").onchange = ({ target }) => {
    if (target.files.length) open(listFiles([...target.files].map((file) => [file])));
    target.value = ""; // So that the same file can be chosen again
  };
}

/** Turns [file, entry] pairs into {path, file} entries, going through any folders. */
async function listFiles(items) {
  const found = [];
  const walk = async (folder) => {
    const reader = folder.createReader();
    for (;;) {
      const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      if (!entries.length) return;
      for (const entry of entries.filter(({ name }) => !IGNORED.test(name))) {
        if (entry.isDirectory) {
          await walk(entry);
        } else {
          const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
          found.push({ path: entry.fullPath.slice(1), file });
        }
        if (found.length > MAX_FILES) {
          throw new Error(`That folder holds over ${MAX_FILES} files; drop the map with its companions.`);
        }
      }
    }
  };
  for (const [file, entry] of items) {
    if (entry?.isDirectory) await walk(entry);
    else found.push({ path: file.name, file });
  }
  if (!found.length) throw new Error("That folder holds no level.");
  const wanted = found.filter(({ path }) => !IGNORED.test(path));
  return wanted.length ? wanted : found.slice(0, 1);
}

/** Gives the payload, and the `name` to call it by. One file goes as it is; among several, the server finds the map. */
export async function readFiles(entries, path) {
  const read = (entry, reader) =>
    reader(entry.file).catch(() => {
      throw new Error(`${entry.path} has changed or gone since it was chosen; drop it again.`);
    });
  if (entries.length === 1) {
    const bytes = await read(entries[0], (file) => file.arrayBuffer());
    return { name: baseName(entries[0].path), payload: new Blob([bytes]) };
  }
  const files = await Promise.all(entries.map(async (entry) => [entry.path, await read(entry, readText)]));
  // The map names its companions, and none of them names it.
  const mentions = (text) => files.filter(([other]) => text.includes(baseName(other))).length;
  const [[likeliest]] = files.map(([name, text]) => [name, mentions(text)]).sort((one, other) => other[1] - one[1]);
  return { name: baseName(path ?? likeliest), payload: { files: Object.fromEntries(files) } };
}

/** Reads a file as UTF-8 or, unlike `file.text()`, as UTF-16 if it has that byte order mark. */
function readText(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = reject;
    reader.readAsText(file);
  });
}
