// The panels of the level: the report on how it was read, and the other levels of the same files.

import { byId, createElement, fill, paragraph, scrollTo, setText } from "./dom.js";
import { takesInputs } from "./geometry.js";
import { counted, formatCount, formatNames } from "./text.js";

const MAX_LISTED = 1000;

/** The option that a warning ends with, if any. */
export const adviceOf = (warning) => warning.match(/\b(legend|player) \{".*\}$/)?.[0];

/** `load` made the world, if this browser did. Its level can then be loaded again with other options. */
export function showReport({ level, player, bodies, settings }, load) {
  const warnings = level.warnings.filter((warning) => !(player && warning.startsWith("The level has no player")));
  byId("level-tools").hidden = !load;
  byId("move-start").hidden = !load || [...bodies.values()].filter(takesInputs).length !== 1;
  byId("gravity").checked = settings.gravity.some(Boolean);
  setText("warned", warnings.length ? counted(warnings.length, "warning") : "");
  const { format, config, solid_from, guesses = [], objects = [] } = level;
  const facts = factsOf(level);
  const age = [load?.origin, load?.isOutdated, load?.isLeftOut];
  const shown = [facts, config, warnings, solid_from, guesses, objects.length, age];
  fill(byId("report"), shown, () => {
    const isEmpty = format === "none" && !level.edge_count && !level.box_count;
    if (isEmpty) return [paragraph("", "This world has no level. Any walls in it are bodies.")];
    return [
      paragraph("facts", facts),
      load?.spared && paragraph("note", `Another program has changed the world ${load.spared}, so this is a new one.`),
      load && noteOnAge(load),
      config && paragraph("config", `Uses ${config}.`),
      ...warnings.map((warning) => paragraph("warning", warning, ...applyButton(load && adviceOf(warning)))),
      paragraph("", `Solids: ${solid_from}`),
      guesses.length && listGuesses(guesses),
      objects.length && paragraph("", `Dotted outlines show the ${counted(objects.length, "object")} left out.`),
    ].filter(Boolean);
  });
}

function factsOf({ format, bounds, box_bounds, edge_count, box_count }) {
  return [
    format,
    (box_bounds?.slice(3) ?? bounds.slice(2)).map(formatCount).join(" × "),
    ...(edge_count || !box_count ? [counted(edge_count, "edge")] : []),
    ...(box_count ? [counted(box_count, "box", "boxes")] : []),
  ].join(" · ");
}

function noteOnAge({ isOutdated, isLeftOut }) {
  if (isLeftOut) return paragraph("note", "Its files were dropped again without this level. It keeps the old ones.");
  const loadAgain = createElement("button", { value: "" }, "Load again");
  return isOutdated && paragraph("note", "Its files have been dropped again since. ", loadAgain);
}

function applyButton(option) {
  if (!option) return [];
  return [" ", createElement("button", { value: option, title: "Load the file again with this option" }, "Apply")];
}

/** A line for each kind that names were taken for. */
function listGuesses(guesses) {
  const lines = [...Map.groupBy(guesses, ({ became }) => became)].flatMap(([kind, alike]) => [
    createElement("dt", {}, kind),
    createElement("dd", {}, formatNames(alike.map(({ name, count }) => `"${name}"\u00a0×\u00a0${formatCount(count)}`))),
  ]);
  const heading = paragraph("", "Guesses, which a legend overrides:");
  return createElement("div", { id: "guesses" }, heading, createElement("dl", {}, ...lines));
}

/** A button for each of an upload's levels, or none if it has only one. `pick` gets a level. */
export function levelButtons(levels, current, pick) {
  if (levels.length < 2) return [];
  const isOneFile = levels.every(({ path }) => path === levels[0].path);
  const listed = levels.filter(({ name }, place) => place < MAX_LISTED || name === current.name);
  const button = (level) =>
    createElement(
      "button",
      { title: level.name, ariaCurrent: level.name === current.name, onclick: () => pick(level) },
      isOneFile ? level.title : level.name,
    );
  const more = levels.length - listed.length;
  const rest = more ? [paragraph("quiet", `For ${formatCount(more)} more, give the option level or path.`)] : [];
  return [...listed.map(button), ...rest];
}

/** Lists the levels of the upload that the shown world was made from, if there is one. */
export function showLevels(upload, current, pick) {
  const list = byId("level-list");
  const shown = [upload?.key, current?.name].join();
  if (list.shown === shown) return;
  list.shown = shown;
  list.replaceChildren(...levelButtons(upload?.levels ?? [], current, pick));
  byId("levels").hidden = !list.children.length;
  setText("level-count", upload ? counted(upload.levels.length, "level") : "");
  const button = list.querySelector('[aria-current="true"]');
  if (button) scrollTo(list, button);
}
