// Plays and records a short match over plain HTTP, saves its replay, and prints how it ended.
// Usage: node record_match.mjs SERVER_URL REPLAY_FILE

import { writeFile } from "node:fs/promises";

const [server, file] = process.argv.slice(2);
const LEVEL = ["####################", "#                  #", "#                  #", "#                  #",
  "#                  #", "# P  o             #", "####################"].join("\n");
const RIVAL = { id: "rival", size: [16, 38], position: [280, 70], controller: { speed: 90 } };
const STEPS = 45;

async function call(method, path, fields) {
  const response = await fetch(`${server}/v1/${path}`, { method, body: fields && JSON.stringify(fields) });
  if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
  return response;
}

await call("POST", "worlds", { id: "node", level: { source: LEVEL }, bodies: [RIVAL] });
await call("POST", "worlds/node/record");
for (let step = 0; step < STEPS; step++) {
  const player = { move: [step < 20 ? 1 : -0.3, 0], jump: step % 20 === 19 };
  const rival = { move: [-1, 0], jump: step === 10 };
  await call("POST", "worlds/node/step", { ticks: 1 + (step % 2), inputs: { player, rival } });
}
const replay = await call("GET", "worlds/node/replay");
await writeFile(file, Buffer.from(await replay.arrayBuffer()));
const end = await call("GET", "worlds/node");
console.log(await end.text());
await call("DELETE", "worlds/node");
