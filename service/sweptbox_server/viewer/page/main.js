// Wires the page together. The address says what is shown: #worlds/ID, or #envs/ID/N for world N of a batch.
//
// Two loops run: the one here refreshes the lists, and `Session.run` follows what is shown. A session polls a `Feed`
// (the page's copy of a world), steps it through a `Driver` while the user plays, or through a `ReplayPlayer` if it is
// a replay, and hands it to the `Stage` (the canvas) and to the panels (the text). controls.js passes on what the user
// does to that world, and the `Loader` makes worlds from files.

import { isBusy, recover, reportTrouble, runUserAction, whenInTrouble } from "./actions.js";
import { go, readAddress, whenAddressChanges } from "./address.js";
import { NO_ANSWER, call, get } from "./api.js";
import { offerBuiltins } from "./builtins.js";
import { bindControls } from "./controls.js";
import { byId, showScreen, showTrouble, sleep } from "./dom.js";
import { Feed } from "./feed.js";
import { acceptFiles } from "./files.js";
import { KINDS, showLists } from "./lists.js";
import { Loader } from "./loader.js";
import { whenSignedIn } from "./login.js";
import { forget } from "./owned.js";
import { areReplays, openReplay } from "./replays.js";
import { Session } from "./session.js";

const LIST_MS = 500;
// The lists wait for no step, so a server that takes long over them is stuck. A busy page counts no beats.
const BEAT_MS = 250;
const MAX_BEATS = 10;
const GIVE_UP_MS = 15000;
const session = new Session();
const loader = new Loader(session);
let lists = { worlds: [], envs: [] };
let alreadyListed = new Set(); // What was on the server when the user came to the first screen

const paths = () => KINDS.flatMap((kind) => lists[kind].map(({ id }) => `${kind}/${id}`));

function route() {
  const { kind, id, index } = readAddress();
  const wasShowing = Boolean(session.feed);
  session.open(kind ? new Feed(kind, id, index) : null);
  document.title = kind ? `${id} · Sweptbox` : "Sweptbox";
  byId("index").value = index;
  byId("controls").disabled = true;
  alreadyListed = new Set(wasShowing ? paths() : []);
  if (!kind && wasShowing) showScreen("welcome");
  showLists(lists, session.feed);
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
  showLists(lists, session.feed);
  if (!byId("cards").children.length) await offerBuiltins(playBuiltin);
  if (session.feed || isBusy()) return;
  alreadyListed = new Set(paths().filter((path) => alreadyListed.has(path)));
  const fresh = paths().find((path) => !alreadyListed.has(path));
  if (fresh) go(fresh);
  else showScreen("welcome");
}

function playBuiltin(name, text) {
  runUserAction(async () => {
    await loader.openFiles([{ path: name, file: new Blob([text]) }]);
    session.play();
  });
}

async function takeFiles(entries) {
  if (!(await areReplays(entries))) return loader.takeFiles(entries);
  go(`worlds/${await openReplay(entries)}`);
  session.play();
}

async function deleteWorld() {
  const { id, path } = session.feed;
  if (!confirm(`Delete the world ${id}? It cannot be brought back.`)) return;
  await call("DELETE", path);
  forget(id);
  await refresh();
  go("", { replace: true });
}

byId("delete").onclick = () => runUserAction(deleteWorld);
bindControls(session, loader);
acceptFiles((entries) => runUserAction(async () => takeFiles(await entries)));
whenInTrouble(() => session.pause());
whenAddressChanges(route);
whenSignedIn(route);

route();
session.run((error) => recover("feed", error));
for (;;) {
  await new Promise(requestAnimationFrame);
  await refresh().then(
    () => sleep(LIST_MS),
    (error) => recover("list", error),
  );
}
