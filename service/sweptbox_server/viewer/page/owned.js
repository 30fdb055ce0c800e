// The worlds that this browser made from files. Only those are ever replaced, and only until another program does so.

import { get } from "./api.js";

const KEY = `sweptbox-worlds ${location.pathname}`;
const MAX_KEPT = 200;
const LONGEST_STEM = 48;

const ownedWorlds = () => JSON.parse(localStorage.getItem(KEY) ?? "[]");
const revisionOf = async (id) => (await get(`worlds/${id}/watch?select=`)).level_revision;

/** The `name` and `player` options that a world was loaded with, or its place in a `replay`, if it is ours. */
export const ownershipOf = ({ id, revision }) =>
  ownedWorlds().find((ownership) => ownership.id === id && ownership.revision === revision);

/** Notes that the world's present level is this browser's. */
export async function markOwned({ id, name, player, replay }) {
  storeOwnership({ id, name, player, replay, revision: await revisionOf(id) });
}

export function storeOwnership(ownership) {
  const others = ownedWorlds().filter(({ id }) => id !== ownership.id);
  localStorage.setItem(KEY, JSON.stringify([ownership, ...others].slice(0, MAX_KEPT)));
}

/** The id of the world that was made from this name before, or else a free one. */
export async function idFor(name) {
  const taken = new Set((await get("worlds")).worlds.map(({ id }) => id));
  const last = ownedWorlds().find((ownership) => ownership.name === name);
  if (taken.has(last?.id) && last.revision === (await revisionOf(last.id))) return last.id;
  const stem = stemOf(name);
  let id = stem;
  for (let number = 2; taken.has(id); number++) id = `${stem}-${number}`;
  return id;
}

/** An id holds only ASCII: accents are dropped, and the letters of other scripts are told apart by a hash. */
function stemOf(name) {
  const bare = name
    .replace(/\.[^.]*$/, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "");
  const ascii = bare
    .replace(/[^\w-]+/g, "-")
    .replace(/^-+|-+$/g, "")
    .slice(0, LONGEST_STEM);
  if (!/[^\0-\x7f]/.test(bare)) return ascii || "level";
  const hash = [...bare].reduce((sum, letter) => (sum * 65599 + letter.codePointAt(0)) % 36 ** 5, 0);
  return `${ascii || "level"}-${hash.toString(36)}`;
}
