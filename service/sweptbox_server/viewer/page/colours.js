// Chooses a body's colour, by the rule of `colour_of` in sweptbox/drawing/palette.py.
// palette.js is not a file: the server makes it from that module's constants.

import * as palette from "./palette.js";
import { takesInputs } from "./shapes.js";

// Maps, so that a layer named "constructor" finds nothing
const BY_LAYER = new Map(Object.entries(palette.BY_LAYER));
const BY_TEAM = new Map(Object.entries(palette.BY_TEAM));

export function colourOf(body) {
  if (!body.active) return palette.INACTIVE;
  const layers = [body.layer ?? "default"].flat();
  if (takesInputs(body)) return teamColour(layers);
  const namedLayer = layers.find((layer) => BY_LAYER.has(layer));
  if (namedLayer) return BY_LAYER.get(namedLayer);
  if (body.zone?.grab) return palette.LADDER;
  if (body.zone) return body.zone.damping === undefined ? palette.ZONE : palette.WATER;
  if (body.trigger) return palette.TRIGGER;
  if (body.one_way) return palette.ONE_WAY;
  return palette.BY_MOVABILITY[body.movability];
}

/** The colour of a controlled body on these layers. */
function teamColour(layers) {
  if (!layers.length || layers.includes("player") || layers.includes("default")) return palette.PLAYER;
  const namedColour = layers.map((layer) => BY_LAYER.get(layer) ?? BY_TEAM.get(layer)).find(Boolean);
  if (namedColour) return namedColour;
  // Any other name picks a colour by the sum of its letters, so that team_1 and team_2 differ.
  const letterSum = [...layers[0]].reduce((sum, letter) => sum + letter.codePointAt(0), 0);
  return [...BY_TEAM.values()][letterSum % BY_TEAM.size];
}
