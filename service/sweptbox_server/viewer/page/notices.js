// The two banners: a refusal of what the user asked for, and trouble that mends itself.

import { byId, setText } from "./elements.js";

const troubles = new Map([["list", ""], ["feed", ""]]);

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
