// Wires the page together. The address says what is shown: #worlds/ID, or #envs/ID/INDEX.
//
// Two loops run: the one here refreshes the lists, and `Session.run` follows what is shown. A session polls a `Feed`
// (the page's copy of a world), steps it through a `Driver` while the user plays, or through a `ReplayPlayer` if it is
// a replay, and hands it to the `Stage` (the canvas) and to panels.js (the text).

import { NO_ANSWER, Problem, call, get, hasToken, setToken } from "./api.js";
import { byId, showError, showTrouble } from "./dom.js";
import { Feed } from "./feed.js";
import { acceptFiles } from "./files.js";
import { load, loadFiles, offerBuiltins } from "./levels.js";
import { showList, showScreen } from "./panels.js";
import { areReplays, openReplay } from "./replays.js";
import { Session, sleep } from "./session.js";

const LIST_MS = 500;
// The lists wait for no step, so a server that takes long over them is stuck. A busy page counts no beats.
const BEAT_MS = 250;
const MAX_BEATS = 10;
const GIVE_UP_MS = 15000;
const KINDS = ["worlds", "envs"];
const session = new Session();
let lists = { worlds: [], envs: [] };
let alreadyListed = new Set(); // What was on the server when the user came to the first screen
let lastFiles = null;
let applied = []; // The options that warnings advised for them
const filesOf = new Map(); // By the id of the world that they made
let pending = 0; // How many of the user's requests are under way
let signIn = null; // While the page waits for a token: its promise and how to settle it

const paths = () => KINDS.flatMap((kind) => lists[kind].map(({ id }) => `${kind}/${id}`));

function route() {
  const [, kind, id, index = 0] = location.hash.match(/^#(worlds|envs)\/([\w-]+)(?:\/(\d+))?$/) ?? [];
  const wasShowing = Boolean(session.feed);
  session.open(kind ? new Feed(kind, id, Number(index)) : null);
  document.title = kind ? `${id} · Sweptbox` : "Sweptbox";
  byId("index").value = index;
  byId("controls").disabled = true;
  alreadyListed = new Set(wasShowing ? paths() : []);
  if (!kind && wasShowing) showScreen("welcome");
  showLists();
}

function go(hash) {
  history.replaceState(null, "", `#${hash}`);
  route();
}

function showLists() {
  for (const kind of KINDS) showList(kind, lists[kind], session.feed);
  const batch = lists.envs.find(({ id }) => id === session.feed?.id);
  byId("index").max = batch ? batch.num_envs - 1 : "";
}

/** Updates the lists. While nothing is shown, the page goes to the first world or batch that is new to it. */
async function refresh() {
  let beats = 0;
  const options = { signal: AbortSignal.timeout(GIVE_UP_MS) };
  const stuck = setInterval(() => ++beats === MAX_BEATS && reportTrouble("list", NO_ANSWER), BEAT_MS);
  try {
    lists = Object.assign({}, ...(await Promise.all(KINDS.map((kind) => get(kind, options)))));
  } finally {
    clearInterval(stuck);
  }
  showTrouble("list", "");
  showLists();
  if (!byId("cards").children.length) await offerBuiltins((name, text) => runUserAction(() => play(name, text)));
  if (session.feed || pending) return;
  alreadyListed = new Set(paths().filter((path) => alreadyListed.has(path)));
  const fresh = paths().find((path) => !alreadyListed.has(path));
  if (fresh) go(fresh);
  else showScreen("welcome");
}

async function play(name, text) {
  go(`worlds/${await load(name, text)}`);
  session.play();
}

async function takeFiles(entries) {
  if (!(await areReplays(entries))) return takeLevel(entries);
  go(`worlds/${await openReplay(entries)}`);
  session.play();
}

/** What was advised for one level does not carry over to another. */
function takeLevel(entries) {
  const names = (files) => String(files?.map(({ path }) => path));
  if (names(entries) !== names(lastFiles)) {
    byId("options").value = applied.reduce((line, option) => line.replace(option, ""), byId("options").value).trim();
    applied = [];
  }
  return open(entries);
}

async function open(entries) {
  if (!entries) throw new Error("Drop the level's file, or choose it; the options in the box then apply to it.");
  lastFiles = entries;
  const id = await loadFiles(entries, byId("options").value);
  filesOf.set(id, entries);
  go(`worlds/${id}`);
}

/** Runs what the user asked for. If it is refused, the reason stays up until their next try. */
async function runUserAction(action) {
  showError("");
  document.activeElement.blur(); // Space would press a focused button again.
  pending++;
  try {
    await action();
  } catch (error) {
    if (error.isOutage) reportTrouble("list", error.message);
    else showError(error.message);
  } finally {
    pending--;
  }
}

function reportTrouble(loop, trouble) {
  session.pause();
  showTrouble(loop, trouble);
}

/** Handles an error in one of the page's loops, and resolves when the loop should try again. */
async function recover(loop, error) {
  if (!(error instanceof Problem)) console.error(error);
  if (error.status === 401) return askForToken();
  reportTrouble(loop, error.message);
  await sleep(LIST_MS);
}

function askForToken() {
  if (hasToken()) byId("login-hint").textContent = "That token was refused. Give the value of SWEPTBOX_TOKEN.";
  for (const loop of ["list", "feed"]) showTrouble(loop, "");
  showScreen("login");
  byId("token").focus();
  signIn ??= new Promise((resolve) => {
    byId("login").onsubmit = (event) => {
      event.preventDefault();
      setToken(byId("token").value);
      byId("login").reset();
      signIn = null;
      route();
      resolve();
    };
  });
  return signIn;
}

async function remove() {
  const { id, path } = session.feed;
  if (!confirm(`Delete the world ${id}? It cannot be brought back.`)) return;
  await call("DELETE", path);
  await refresh();
  go("");
}

byId("play").onclick = () => runUserAction(() => session.toggle());
byId("back").onclick = () => runUserAction(() => session.stepBack());
byId("scrub").oninput = ({ target }) => session.scrub(target.valueAsNumber);
byId("step").onclick = () => runUserAction(() => session.stepOnce());
byId("reset").onclick = () => runUserAction(() => session.reset());
byId("delete").onclick = () => runUserAction(remove);
byId("place").onclick = () => runUserAction(() => session.offerPlace());
byId("search").onclick = () => runUserAction(() => session.search());
byId("dismiss").onclick = () => showError("");
byId("index").onchange = ({ target }) => target.reportValidity() && go(`${session.feed.path}/${Number(target.value)}`);
byId("viewing").addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur());
byId("reload").onsubmit = (event) => {
  event.preventDefault();
  runUserAction(() => open(lastFiles));
};
byId("report").onclick = ({ target }) => {
  if (!target.matches("button")) return;
  byId("options").value = `${byId("options").value} ${target.value}`.trim();
  applied.push(target.value);
  runUserAction(() => open(filesOf.get(session.feed.id)));
};
acceptFiles((entries) => runUserAction(async () => takeFiles(await entries)));
addEventListener("hashchange", route);

route();
session.run((error) => recover("feed", error));
for (;;) {
  await new Promise(requestAnimationFrame);
  await refresh().then(
    () => sleep(LIST_MS),
    (error) => recover("list", error),
  );
}
