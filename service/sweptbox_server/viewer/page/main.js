// Wires the page together. The address says what is shown: #worlds/ID, or #envs/ID/INDEX.

import { Problem, call, get, hasToken, setToken } from "./api.js";
import { byId } from "./elements.js";
import { Feed } from "./feed.js";
import { acceptFiles, load, loadFiles, offerBuiltins } from "./levels.js";
import { showError, showList, showScreen, showTrouble } from "./panels.js";
import { Session, sleep } from "./session.js";

const LIST_MS = 1000;
const KINDS = ["worlds", "envs"];
const session = new Session();
let lists = { worlds: [], envs: [] };
let signIn = null; // While the page waits for a token: its promise and how to settle it

function route() {
  const [, kind, id, index = 0] = location.hash.match(/^#(worlds|envs)\/([\w-]+)(?:\/(\d+))?$/) ?? [];
  session.open(kind ? new Feed(kind, id, Number(index)) : null);
  document.title = kind ? `${id} · Sweptbox` : "Sweptbox";
  byId("index").value = index;
  if (!kind) byId("viewing").hidden = true;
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

async function refresh() {
  if (!byId("cards").children.length) await offerBuiltins((name, text) => attempt(() => play(name, text)));
  lists = Object.assign({}, ...(await Promise.all(KINDS.map(get))));
  showTrouble("");
  showLists();
  if (session.feed) return;
  const kind = KINDS.find((kind) => lists[kind].length);
  if (kind) go(`${kind}/${lists[kind][0].id}`);
  else showScreen("welcome");
}

async function play(name, text) {
  go(`worlds/${await load(name, text)}`);
  session.toggle();
}

/** What the user asked for: if it fails, the reason stays up until their next try. */
async function attempt(action) {
  showError("");
  document.activeElement.blur(); // Space would press a focused button again.
  try {
    await action();
  } catch (error) {
    showError(error.message);
  }
}

/** What the page does by itself: it resolves when that is worth trying again. */
async function recover(error) {
  if (!(error instanceof Problem)) console.error(error);
  if (error.status === 401) return askForToken();
  if (session.feed && [404, 422].includes(error.status)) {
    if (!session.feed.level) showError(error.message); // A wrong address, rather than a world that has ended
    return go("");
  }
  showTrouble(error.message);
  await sleep(LIST_MS);
}

function askForToken() {
  if (hasToken()) byId("login-hint").textContent = "That token was refused. Give the value of SWEPTBOX_TOKEN.";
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
  go("");
  await refresh();
}

byId("play").onclick = () => attempt(() => session.toggle());
byId("step").onclick = () => attempt(() => session.stepOnce());
byId("reset").onclick = () => attempt(() => session.reset());
byId("delete").onclick = () => attempt(remove);
byId("dismiss").onclick = () => showError("");
byId("index").onchange = ({ target }) => target.reportValidity() && go(`${session.feed.path}/${Number(target.value)}`);
acceptFiles((files) => attempt(async () => go(`worlds/${await loadFiles(files, byId("options").value)}`)));
addEventListener("hashchange", route);

route();
session.run(recover);
for (;;) {
  await new Promise(requestAnimationFrame);
  await refresh().then(() => sleep(LIST_MS), recover);
}
