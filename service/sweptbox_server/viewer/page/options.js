// Reads the options of a level as people write them: from a query string, a command line or a report's advice.

// A word runs to the next & or space that is outside quotes and brackets.
const TOKEN = /"(?:\\.|[^"\\])*"|'[^']*'|[^]/g;
const NAME = /^(?:--)?([a-z][\w.-]*)(?:=([^]*))?$/i;

/** The option that a warning ends with, if any. */
export const adviceOf = (warning) => warning.match(/\b(legend|player) \{".*\}$/)?.[0];

/** The fields that a line of options gives to the player. */
export const playerOf = (line) => JSON.parse(new Map(readOptions(line)).get("player") ?? "{}");

/** Gives [name, text] pairs for the query string. `player.position=4,5` becomes `player={"position":[4,5]}`. */
export function readOptions(line) {
  const pairs = [];
  const all = words(line.trim().replace(/^\?/, ""));
  for (const [place, word] of all.entries()) {
    const [, name, text] = word.match(NAME) ?? [];
    if (name && (text !== undefined || word.startsWith("--") || /^'?[[{]/.test(all[place + 1]))) pairs.push([name.replaceAll("-", "_"), text ?? ""]);
    else if (pairs.length) pairs.at(-1)[1] = `${pairs.at(-1)[1]} ${word}`.trim();
    else throw new Error(`${word} is not an option; write them as tile_size=32`);
  }
  const objects = new Map(), plain = [];
  for (const [name, written] of pairs) {
    const [first, ...path] = name.split("."), text = unquoted(written), value = parse(text);
    if (!path.length && !isObject(value)) plain.push([name, text]);
    else objects.set(first, merged(objects.get(first), path.reduceRight((inner, key) => ({ [key]: inner }), value)));
  }
  return [...plain, ...[...objects].map(([name, value]) => [name, JSON.stringify(value)])];
}

function words(line) {
  const found = [""];
  let depth = 0;
  for (const token of line.match(TOKEN) ?? []) {
    depth += "[{".includes(token) - "]}".includes(token);
    if (depth <= 0 && /^[&\s]$/.test(token)) found.push("");
    else found[found.length - 1] += token;
  }
  return found.filter(Boolean);
}

/** Without a shell's quotes, or else without a URL's escapes. */
function unquoted(text) {
  if (/^'[^]*'$|^"[^"]*"$/.test(text)) return text.slice(1, -1);
  return /^[[{]/.test(text) ? text : new URLSearchParams(`text=${text}`).get("text");
}

/** JSON, or numbers with commas, or else the text itself. */
function parse(text) {
  try {
    return JSON.parse(/^[-\d][^]*,/.test(text) ? `[${text}]` : text);
  } catch {
    return text;
  }
}

const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

export function merged(old, changes) {
  if (!isObject(old) || !isObject(changes)) return changes;
  return { ...old, ...Object.fromEntries(Object.entries(changes).map(([key, value]) => [key, merged(old[key], value)])) };
}
