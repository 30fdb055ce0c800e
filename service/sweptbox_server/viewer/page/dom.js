// Builds and updates elements, and shows the two banners.
// Whatever comes from the server enters the page as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Leaves an element alone while its data stays the same, so that its text can be selected. */
export function fill(element, data, build) {
  const key = JSON.stringify(data);
  if (element.filledFrom === key) return;
  element.filledFrom = key;
  element.replaceChildren(...build(data));
}

export const setText = (id, text) => fill(byId(id), text, () => [text]);

const troubles = new Map([
  ["list", ""],
  ["feed", ""],
]);

/** An empty message hides the banner. */
export function showError(message) {
  setText("error-text", message);
  byId("error").hidden = !message;
}

/** Each of the page's two loops reports its own trouble, and an empty message when that is over. One is shown. */
export function showTrouble(loop, message) {
  troubles.set(loop, message);
  const shown = [...troubles.values()].find(Boolean) ?? "";
  setText("trouble", shown);
  byId("trouble").hidden = !shown;
}
