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
