// The text around the canvas.

import { byId, fill, createElement, setText } from "./elements.js";
import { ownershipOf } from "./owned.js";
import { adviceOf } from "./players.js";
import { Search, ticksOf } from "./plans.js";

const MAX_LISTED = 200, MAX_NAMED = 12;
const SCREENS = ["login", "welcome", "waiting", "viewing"];
const whole = (number) => number.toLocaleString("en");
const counted = (count, one, many) => `${whole(count)} ${count === 1 ? one : many}`;
const listed = (ids) => ids.slice(0, MAX_NAMED).join(", ") + (ids.length > MAX_NAMED ? ` and ${whole(ids.length - MAX_NAMED)} more` : "");
const vector = (parts) => parts.map((part) => Number(part.toFixed(2))).join(", ");
const pairs = (fields) => Object.entries(fields).flatMap(([name, text]) => [createElement("dt", {}, name), createElement("dd", {}, text)]);

const SUMMARIES = {
  worlds: (world) => `${counted(world.body_count, "body", "bodies")} · tick ${whole(world.tick)}`,
  envs: (batch) => `${whole(batch.num_envs)} × ${batch.task}`,
};

/** The links stay while only their figures change, so that a click never falls between two of them. */
export function showList(kind, all, feed) {
  const list = byId(kind), items = all.slice(0, MAX_LISTED), more = all.length - items.length;
  const link = (id) => createElement("a", { href: `#${kind}/${id}` }, createElement("b", {}, id), createElement("small"));
  fill(list, [items.map(({ id }) => id), more], ([ids]) => [
    ...ids.map(link),
    ...(more ? [createElement("small", {}, `and ${whole(more)} more`)] : []),
  ]);
  items.forEach((item, place) => {
    fill(list.children[place].lastChild, SUMMARIES[kind](item), (text) => [text]);
    list.children[place].ariaCurrent = feed?.path === `${kind}/${item.id}`;
  });
}

/** `isPlacing` says that a click would place a player. */
export function showFeed(feed, isPlacing) {
  const { isWorld, player, level, bodies } = feed, name = ownershipOf(feed)?.name ?? "";
  const isEmpty = !bodies.size && !level.edges.length && !level.boxes?.length;
  setText("title", feed.id);
  setText("source", name.replace(/\.[^.]*$/, "") === feed.id ? "" : name);
  setText("clock", `tick ${whole(feed.tick)} · ${feed.time.toFixed(2)} s`);
  byId("viewing").classList.remove("gone");
  byId("controls").hidden = !isWorld;
  byId("controls").disabled = false;
  byId("member").hidden = isWorld;
  byId("keys").hidden = !isWorld || !player;
  byId("keys").dataset.dimensions = feed.settings.dimensions;
  byId("plans").hidden = !isWorld || !player || !Search.targetsOf(feed).length;
  byId("stage").classList.toggle("placing", isPlacing);
  byId("hint").hidden = !isWorld || Boolean(player);
  byId("place").hidden = isPlacing;
  if (isPlacing) setText("hint-text", "There is no player yet. Click where it should start.");
  else setText("hint-text", isEmpty ? "This world is empty. Bodies appear here as they are added." : "This world has no player.");
  showBody(feed.chosen);
  showEvents(feed);
  showReport(level, name.includes("."), Boolean(player));
}

/** The last picture of a world stays, with nothing to act on it. */
export function showGone(feed, error) {
  const what = `the ${feed.isWorld ? "world" : "batch"} ${feed.id}`;
  showScreen(feed.level ? "viewing" : "waiting");
  setText("awaited", `Waiting for ${what}`);
  setText("absence", error.status === 404 ? "It will be shown as soon as a program makes it." : error.message);
  setText("hint-text", `Waiting for ${what}, which is no longer on the server.`);
  byId("viewing").classList.add("gone");
  byId("controls").disabled = true;
  byId("hint").hidden = false;
  byId("place").hidden = byId("keys").hidden = byId("plans").hidden = true;
}

/** `play` gets the id of a reached body. */
export function showSearch(search, play) {
  const found = search?.found;
  setText("search", search && !found ? "Stop searching" : found ? "Search again" : "Find a way");
  setText("searched", found ? `from tick ${whole(search.tick)}` : "");
  if (byId("found").shown === found) return;
  byId("found").shown = found;
  if (!found) return byId("found").replaceChildren();
  const plans = Object.entries(found.reached).sort(([one], [other]) => other.startsWith("goal") - one.startsWith("goal"));
  const row = ([id, plan]) => createElement("button", { onclick: () => play(id) },
    createElement("b", {}, `▶ ${id}`), createElement("span", {}, counted(ticksOf(plan), "tick", "ticks")));
  const verdict = found.exhausted
    ? "Every distinct move was tried, which is strong evidence but not proof."
    : "The search ran out of states, so there may still be a way.";
  byId("found").replaceChildren(
    ...(found.unreached.length ? [createElement("p", { className: "warning" }, `Not reached: ${listed(found.unreached)}. ${verdict}`)] : []),
    ...plans.slice(0, MAX_LISTED).map(row),
  );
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
  const cell = (className, text) => createElement("span", { className }, text);
  const row = ({ tick, type, body, other }) =>
    createElement("li", {}, cell("tick", tick), cell(type, type), cell("", `${body} · ${other ?? "the level"}`));
  fill(byId("events"), events, () => events.map(row));
  byId("missed").textContent = missed ? `${whole(missed)} went by unseen` : "";
}

/** A warning about a file may end in an option, which then gets a button. */
function showReport(level, isFile, hasPlayer) {
  const { format, bounds, box_bounds, edge_count, box_count, solid_from, objects = [] } = level;
  const warnings = level.warnings.filter((warning) => !(hasPlayer && warning.startsWith("The level has no player")));
  const facts = [
    format,
    (box_bounds?.slice(3) ?? bounds.slice(2)).map(whole).join(" × "),
    ...(edge_count || !box_count ? [counted(edge_count, "edge", "edges")] : []),
    ...(box_count ? [counted(box_count, "box", "boxes")] : []),
  ];
  const offer = (option) => (option ? [" ", createElement("button", { value: option, title: "Load the file again with this option" }, "Apply")] : []);
  const isEmpty = format === "none" && !edge_count && !box_count;
  fill(byId("report"), [facts, warnings, solid_from, objects.length, isFile], () => (isEmpty ? [createElement("p", {}, "No level is loaded.")] : [
    createElement("p", { className: "facts" }, facts.join(" · ")),
    ...warnings.map((warning) => createElement("p", { className: "warning" }, warning, ...offer(isFile && adviceOf(warning)))),
    createElement("p", {}, solid_from),
    ...(objects.length ? [createElement("p", {}, `Dotted outlines show the ${counted(objects.length, "object", "objects")} left out.`)] : []),
  ]));
  setText("warned", warnings.length ? counted(warnings.length, "warning", "warnings") : "");
}

/** One of SCREENS. */
export function showScreen(name) {
  for (const screen of SCREENS) byId(screen).hidden = screen !== name;
}
