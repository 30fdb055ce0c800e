// The text around the canvas.

import { byId, fill, make } from "./elements.js";

const MOST_LISTED = 200;
const whole = (number) => number.toLocaleString("en");
const counted = (count, one, many) => `${whole(count)} ${count === 1 ? one : many}`;
const vector = (parts) => parts.map((part) => Number(part.toFixed(2))).join(", ");
const pairs = (fields) => Object.entries(fields).flatMap(([name, text]) => [make("dt", {}, name), make("dd", {}, text)]);

const SUMMARIES = {
  worlds: (world) => `${counted(world.body_count, "body", "bodies")} · tick ${whole(world.tick)}`,
  envs: (batch) => `${whole(batch.num_envs)} × ${batch.task}`,
};

/** The links stay while only their figures change, so that a click never falls between two of them. */
export function showList(kind, all, feed) {
  const list = byId(kind), items = all.slice(0, MOST_LISTED), more = all.length - items.length;
  const link = (id) => make("a", { href: `#${kind}/${id}` }, make("b", {}, id), make("small"));
  fill(list, [items.map(({ id }) => id), more], ([ids]) => [
    ...ids.map(link),
    ...(more ? [make("small", {}, `and ${whole(more)} more`)] : []),
  ]);
  items.forEach((item, place) => {
    fill(list.children[place].lastChild, SUMMARIES[kind](item), (text) => [text]);
    list.children[place].ariaCurrent = feed?.path === `${kind}/${item.id}`;
  });
}

export function showFeed(feed) {
  byId("clock").textContent = `tick ${whole(feed.tick)} · ${feed.time.toFixed(2)} s`;
  byId("keys").hidden = !feed.isWorld || !feed.player;
  showBody(feed.chosen);
  showEvents(feed);
  showReport(feed.level);
}

function showBody(body) {
  const fields = body && {
    id: body.id + (body.boosts ? ` · ${counted(body.boosts, "boost", "boosts")}` : ""),
    layer: [body.layer].flat().join(", "),
    position: vector(body.position),
    velocity: vector(body.velocity),
  };
  fill(byId("body"), fields ?? {}, pairs);
  for (const flag of byId("flags").children) flag.classList.toggle("on", Boolean(body?.[flag.id]));
}

function showEvents({ events, missed }) {
  const cell = (className, text) => make("span", { className }, text);
  const row = ({ tick, type, body, other }) =>
    make("li", {}, cell("tick", tick), cell(type, type), cell("", `${body} · ${other ?? "the level"}`));
  fill(byId("events"), events, () => events.map(row));
  byId("missed").textContent = missed ? `${whole(missed)} went by unseen` : "";
}

function showReport({ format, bounds, edge_count, solid_from, warnings }) {
  const facts = [format, bounds.slice(2).map(whole).join(" × "), counted(edge_count, "edge", "edges")].join(" · ");
  fill(byId("report"), [facts, warnings, solid_from], () => [
    make("p", { className: "facts" }, facts),
    ...warnings.map((warning) => make("p", { className: "warning" }, warning)),
    make("p", {}, solid_from),
  ]);
  byId("warned").textContent = warnings.length ? counted(warnings.length, "warning", "warnings") : "";
}

/** An empty message hides the banner. */
export function showError(message) {
  byId("error-text").textContent = message;
  byId("error").hidden = !message;
}

/** For what mends itself, such as a server that is restarting. */
export function showTrouble(message) {
  fill(byId("trouble"), message, () => [message]);
  byId("trouble").hidden = !message;
}

/** One of "login", "welcome" and "viewing". */
export function showScreen(name) {
  for (const screen of ["login", "welcome", "viewing"]) byId(screen).hidden = screen !== name;
}
