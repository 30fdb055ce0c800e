// The text around the canvas.

import { byId, createElement, fill, setText } from "./dom.js";
import { adviceOf } from "./levels.js";
import { ownershipOf } from "./owned.js";
import { Search, ticksOf } from "./plans.js";

const MAX_LISTED = 200;
const MAX_NAMED = 12;
const SCREENS = ["login", "welcome", "waiting", "viewing"];
const OTHER_PHYSICS = "Other physics recorded this replay: another version or build of Sweptbox. It may run otherwise.";
const LOST_REPLAY =
  "This world no longer plays the replay: the server has restarted, or a program has changed the level. " +
  "Drop the file again.";
const formatCount = (number) => number.toLocaleString("en");
const counted = (count, one, many) => `${formatCount(count)} ${count === 1 ? one : many}`;
const formatIds = (ids) =>
  ids.slice(0, MAX_NAMED).join(", ") +
  (ids.length > MAX_NAMED ? ` and ${formatCount(ids.length - MAX_NAMED)} more` : "");
const asSentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
const formatVector = (parts) => parts.map((part) => Number(part.toFixed(2))).join(", ");
const definitionItems = (fields) =>
  Object.entries(fields).flatMap(([name, text]) => [createElement("dt", {}, name), createElement("dd", {}, text)]);

const SUMMARIES = {
  worlds: (world) => `${counted(world.body_count, "body", "bodies")} · tick ${formatCount(world.tick)}`,
  envs: (batch) => `${formatCount(batch.num_envs)} × ${batch.task}`,
};

/** The links stay while only their figures change, so that a click never falls between two of them. */
export function showList(kind, all, feed) {
  const list = byId(kind);
  const items = all.slice(0, MAX_LISTED);
  const more = all.length - items.length;
  const link = (id) =>
    createElement("a", { href: `#${kind}/${id}` }, createElement("b", {}, id), createElement("small"));
  fill(list, [items.map(({ id }) => id), more], ([ids]) => [
    ...ids.map(link),
    ...(more ? [createElement("small", {}, `and ${formatCount(more)} more`)] : []),
  ]);
  items.forEach((item, place) => {
    fill(list.children[place].lastChild, SUMMARIES[kind](item), (text) => [text]);
    list.children[place].ariaCurrent = feed?.path === `${kind}/${item.id}`;
  });
}

/** `isPlacing` says that a click would place a player. */
export function showFeed(feed, isPlacing, isReplay) {
  const { isWorld, player, level, bodies } = feed;
  const isPlayable = isWorld && !isReplay;
  const name = ownershipOf(feed)?.name ?? "";
  const isEmpty = !bodies.size && !level.edges.length && !level.boxes?.length;
  setText("title", feed.id);
  setText("source", name.replace(/\.[^.]*$/, "") === feed.id ? "" : name);
  setText("clock", `tick ${formatCount(feed.tick)} · ${feed.time.toFixed(2)} s`);
  byId("viewing").classList.remove("gone");
  byId("controls").hidden = !isWorld;
  byId("controls").disabled = false;
  byId("member").hidden = isWorld;
  byId("replay-keys").hidden = !isReplay;
  byId("keys").hidden = !isPlayable || !player;
  byId("keys").dataset.dimensions = feed.settings.dimensions;
  byId("plans").hidden = !isPlayable || !player || !Search.targetsOf(feed).length;
  byId("stage").classList.toggle("placing", isPlacing);
  byId("hint").hidden = !isPlayable || Boolean(player);
  byId("place").hidden = isPlacing;
  if (isPlacing) setText("hint-text", "There is no player yet. Click where it should start.");
  else if (isEmpty) setText("hint-text", "This world is empty. Bodies appear here as they are added.");
  else setText("hint-text", "This world has no player.");
  showBody(feed.chosen);
  showEvents(feed);
  showReport(level, name.includes(".") && !isReplay, Boolean(player));
}

/** `replay` is a `ReplayPlayer` or null. `isLost` says that the world had one. */
export function showReplay(replay, isLost) {
  const place = replay?.place;
  const notes = [
    ...(isLost ? [LOST_REPLAY] : []),
    ...(place && !place.same_physics && !place.difference ? [OTHER_PHYSICS] : []), // A difference says so itself.
    ...(place?.difference ? [`${asSentence(place.difference)} It cannot be played beyond there.`] : []),
  ];
  fill(byId("replay-notes"), notes, () => notes.map((note) => createElement("p", { className: "warning" }, note)));
  byId("back").hidden = !replay;
  byId("timeline").hidden = !replay;
  if (!replay) return;
  const label = (step) => `step ${formatCount(step)} of ${formatCount(place.step_count)}`;
  byId("scrub").max = place.step_count;
  byId("scrub").value = replay.step;
  byId("scrub").ariaValueText = label(replay.step);
  setText("progress", label(place.step));
  byId("progress").style.width = `${label(place.step_count).length}ch`; // So that the slider keeps its length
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
  for (const id of ["place", "keys", "replay-keys", "timeline", "plans"]) byId(id).hidden = true;
}

/** `play` gets the id of a reached body. */
export function showSearch(search, play) {
  const found = search?.found;
  if (found) setText("search", "Search again");
  else setText("search", search ? "Stop searching" : "Find a way");
  setText("searched", found ? `from tick ${formatCount(search.tick)}` : "");
  if (byId("found").shown === found) return;
  byId("found").shown = found;
  if (!found) return byId("found").replaceChildren();
  const plans = Object.entries(found.reached).sort(
    ([one], [other]) => other.startsWith("goal") - one.startsWith("goal"),
  );
  const row = ([id, plan]) =>
    createElement(
      "button",
      { onclick: () => play(id) },
      createElement("b", {}, `▶ ${id}`),
      createElement("span", {}, counted(ticksOf(plan), "tick", "ticks")),
    );
  const verdict = found.exhausted
    ? "Every distinct move was tried, which is strong evidence but not proof."
    : "The search ran out of states, so there may still be a way.";
  byId("found").replaceChildren(
    ...(found.unreached.length
      ? [createElement("p", { className: "warning" }, `Not reached: ${formatIds(found.unreached)}. ${verdict}`)]
      : []),
    ...plans.slice(0, MAX_LISTED).map(row),
  );
}

function showBody(body) {
  const fields = body && {
    id: body.id + (body.boosts ? ` · ${counted(body.boosts, "boost", "boosts")}` : ""),
    layer: [body.layer].flat().join(", "),
    position: formatVector(body.position),
    velocity: formatVector(body.velocity),
  };
  fill(byId("body"), fields ?? {}, definitionItems);
  for (const flag of byId("flags").children) flag.classList.toggle("on", Boolean(body?.[flag.id]));
}

function showEvents({ events, missed }) {
  const cell = (className, text) => createElement("span", { className }, text);
  const row = ({ tick, type, body, other }) =>
    createElement("li", {}, cell("tick", tick), cell(type, type), cell("", `${body} · ${other ?? "the level"}`));
  fill(byId("events"), events, () => events.map(row));
  byId("missed").textContent = missed ? `${formatCount(missed)} went by unseen` : "";
}

/** A warning about a file may end in an option, which then gets a button. */
function showReport(level, isFile, hasPlayer) {
  const { format, bounds, box_bounds, edge_count, box_count, solid_from, objects = [] } = level;
  const warnings = level.warnings.filter((warning) => !(hasPlayer && warning.startsWith("The level has no player")));
  const facts = [
    format,
    (box_bounds?.slice(3) ?? bounds.slice(2)).map(formatCount).join(" × "),
    ...(edge_count || !box_count ? [counted(edge_count, "edge", "edges")] : []),
    ...(box_count ? [counted(box_count, "box", "boxes")] : []),
  ];
  const applyButton = (option) =>
    option
      ? [" ", createElement("button", { value: option, title: "Load the file again with this option" }, "Apply")]
      : [];
  const isEmpty = format === "none" && !edge_count && !box_count;
  const paragraph = (className, ...children) => createElement("p", { className }, ...children);
  fill(byId("report"), [facts, warnings, solid_from, objects.length, isFile], () => {
    if (isEmpty) return [paragraph("", "No level is loaded.")];
    const paragraphs = [
      paragraph("facts", facts.join(" · ")),
      ...warnings.map((warning) => paragraph("warning", warning, ...applyButton(isFile && adviceOf(warning)))),
      paragraph("", solid_from),
    ];
    if (objects.length) {
      paragraphs.push(
        paragraph("", `Dotted outlines show the ${counted(objects.length, "object", "objects")} left out.`),
      );
    }
    return paragraphs;
  });
  setText("warned", warnings.length ? counted(warnings.length, "warning", "warnings") : "");
}

/** One of SCREENS. */
export function showScreen(name) {
  for (const screen of SCREENS) byId(screen).hidden = screen !== name;
}
