// Draws a feed on the canvas. Sizes are in pixels.

import { colourOf } from "./colours.js";
import * as palette from "./palette.js";
import { marksOf } from "./marks.js";
import { difference, pathsOf } from "./outlines.js";
import { edgesOf, outline, reach, takesInputs } from "./shapes.js";
import { isFaint, isFixed } from "./space.js";
import { along, minus, plus, times } from "./vectors.js";

export const EDIT_MS = 900; // How long edited tiles stay marked
const MARK_TICKS = 60; // How long an event stays marked
const MOST_CORNERS = 5000;
const MOST_NAMED = 8; // With more controlled bodies, only the chosen one shows its id.
const MOST_LEFT_OUT = 500;
const NAME_PIXELS = 14; // The least width of a left-out object that shows its name

/** `space` draws the solid things of a 3D world. */
export function draw(canvas, camera, feed, space) {
  [canvas.width, canvas.height] = camera.size.map((pixels) => Math.round(pixels * devicePixelRatio));
  const pen = canvas.getContext("2d"), isFlat = feed.settings.dimensions === 2;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineJoin = pen.lineCap = "round";
  pen.font = "600 11px system-ui, sans-serif";
  pen.textAlign = "center";
  const bodies = [...feed.bodies.values()].sort((one, other) => other.trigger - one.trigger);
  if (isFlat) {
    drawLevel(pen, camera, feed);
  } else {
    space.drawScenery(pen, camera, feed);
    for (const body of bodies.filter(isFixed)) drawMarks(pen, camera, body, feed.time);
  }
  drawTrail(pen, camera, feed.trail);
  if (!isFlat) space.drawMoving(pen, camera, feed);
  for (const body of bodies) {
    pen.globalAlpha = !isFlat && isFaint(body) ? space.strengthOf(body) : 1;
    if (isFlat || isFaint(body)) drawBody(pen, camera, body);
    if (isFlat) drawContacts(pen, camera, body);
    if (isFlat || !isFixed(body)) drawMarks(pen, camera, body, feed.time);
  }
  pen.globalAlpha = 1;
  for (const event of feed.events) drawEvent(pen, camera, event, (feed.tick - event.tick) / MARK_TICKS);
  const players = bodies.filter(takesInputs), named = new Set([feed.chosen, ...(players.length > MOST_NAMED ? [] : players)]);
  for (const body of named) if (body) drawName(pen, camera, body);
  if (!isFlat) drawAxes(pen, camera);
}

/** The outline of a body on the canvas. */
export function silhouette(camera, body) {
  const centre = camera.toScreen(body.centre), path = new Path2D();
  if (body.radius) {
    path.arc(...centre, body.radius * camera.scale, 0, 2 * Math.PI);
  } else {
    for (const corner of outline(body.arms.map((arm) => camera.lens.project(arm)))) path.lineTo(...plus(centre, corner, camera.scale));
    path.closePath();
  }
  return path;
}

function drawLevel(pen, camera, { level, edit }) {
  const { solid, oneWay, corners } = pathsOf(level), [left, top, width, height] = level.bounds;
  pen.save();
  pen.translate(...camera.toScreen([left, top]));
  pen.scale(camera.scale, camera.scale);
  pen.fillStyle = palette.EMPTY;
  pen.fillRect(0, 0, width, height);
  pen.fillStyle = palette.SOLID;
  pen.fill(solid);
  stroke(pen, palette.EDGE, 1.25 / camera.scale, solid);
  stroke(pen, palette.ONE_WAY, 2.5 / camera.scale, oneWay);
  if (edit) {
    pen.globalAlpha = 0.7 * Math.max(1 - (performance.now() - edit.at) / EDIT_MS, 0);
    pen.fillStyle = palette.EDITED;
    pen.fill(difference(level, edit.earlier), "evenodd");
  }
  pen.restore();
  // Corners are dotted only where there is room for them.
  if (corners.length < Math.min(MOST_CORNERS, (width * height * camera.scale ** 2) / 1000)) {
    for (const corner of corners) dot(pen, palette.CORNER, camera.toScreen(corner), 1.75);
  }
  for (const object of (level.objects ?? []).slice(0, MOST_LEFT_OUT)) drawLeftOut(pen, camera, object);
}

function drawLeftOut(pen, camera, { name, class: kind, rect: [left, top, ...size] }) {
  const [x, y] = camera.toScreen([left, top]), [width, height] = size.map((side) => Math.max(side * camera.scale, 4));
  pen.save();
  pen.setLineDash([2, 3]);
  pen.strokeStyle = pen.fillStyle = palette.LEFT_OUT;
  pen.lineWidth = 1;
  pen.globalAlpha = 0.6;
  pen.strokeRect(x, y, width, height);
  pen.globalAlpha = 1;
  pen.font = "10px system-ui, sans-serif";
  if (width >= NAME_PIXELS) pen.fillText((name || kind || "").slice(0, 24), x + width / 2, y - 4);
  pen.restore();
}

function drawTrail(pen, camera, trail) {
  trail.slice(0, -1).forEach(({ at }, index) => {
    if (String(at) === String(trail.at(-1).at)) return;
    pen.globalAlpha = (0.8 * (index + 1)) / trail.length;
    dot(pen, palette.PLAYER, camera.toScreen(at), 1.5);
  });
  pen.globalAlpha = 1;
}

function drawBody(pen, camera, body) {
  const colour = colourOf(body), path = silhouette(camera, body), isDeep = body.centre.length === 3;
  pen.fillStyle = isDeep ? `${colour}6e` : body.trigger ? `${colour}48` : colour;
  pen.fill(path);
  if (isDeep && !body.radius) stroke(pen, `${colour}96`, 1, trace(camera, edgesOf(body)));
  if (body.on_wall && !isDeep) stroke(pen, palette.ON_WALL, 2.5, path);
  else if (body.trigger || isDeep) stroke(pen, colour, isDeep ? 1.5 : 1, path);
}

function drawMarks(pen, camera, body, time) {
  const marks = marksOf(body, camera.lens, time);
  if (marks.length) stroke(pen, body.zone ? colourOf(body) : palette.CORNER, 1.5, trace(camera, marks));
}

/** A bar lies along the side that faces the ground or the ceiling. */
function drawContacts(pen, camera, { centre, half, on_ground, on_ceiling }) {
  const { up } = camera.lens, axis = up[0] ? 0 : 1, across = along(1 - axis, 2, half[1 - axis]);
  for (const [isOn, side, colour] of [[on_ground, -1, palette.ON_GROUND], [on_ceiling, 1, palette.ON_CEILING]]) {
    if (!isOn) continue;
    const middle = plus(centre, up, side * half[axis]), width = Math.min(4, Math.max(1, (half[axis] * camera.scale) / 3));
    stroke(pen, colour, width, trace(camera, [[minus(middle, across), plus(middle, across)]]));
  }
}

/** A ring that widens and fades as `age` goes from 0 to 1. */
function drawEvent(pen, camera, { at, type }, age) {
  if (!at || age < 0 || age >= 1) return;
  const [x, y] = camera.toScreen(at), radius = 10 + 14 * Math.sqrt(age), ring = new Path2D();
  ring.arc(x, y, radius, 0, 2 * Math.PI);
  pen.globalAlpha = 1 - age * age;
  stroke(pen, palette.BY_EVENT[type], 1.5, ring);
  pen.fillStyle = palette.BY_EVENT[type];
  pen.fillText(type, x, type === "exit" ? y + radius + 13 : y - radius - 5); // It often comes with an `enter`.
  pen.globalAlpha = 1;
}

function drawName(pen, camera, body) {
  const [x, y] = camera.toScreen(body.centre), top = y - reach(body, camera.lens.rows[1]) * camera.scale - 8;
  pen.strokeStyle = `${palette.OUTSIDE}a0`;
  pen.lineWidth = 3;
  pen.strokeText(body.id, x, top);
  pen.fillStyle = palette.CORNER;
  pen.fillText(body.id, x, top);
}

/** Which way the world's axes point, in a corner. */
function drawAxes(pen, { lens, size }) {
  const origin = [size[0] - 46, 46];
  [..."xyz"].forEach((name, axis) => {
    const direction = lens.project(along(axis, 3)).slice(0, 2), line = new Path2D(), colour = palette.BY_AXIS[name];
    if (!direction.some(Boolean)) return;
    line.moveTo(...origin);
    line.lineTo(...plus(origin, direction, 24));
    stroke(pen, colour, 1.5, line);
    pen.fillStyle = colour;
    pen.fillText(name, ...plus(plus(origin, [0, 3]), times(direction, 24 + 9 / Math.hypot(...direction))));
  });
}

/** One path of several lines through points of the world. */
function trace(camera, lines) {
  const path = new Path2D();
  for (const line of lines) line.forEach((point, index) => path[index ? "lineTo" : "moveTo"](...camera.toScreen(point)));
  return path;
}

function stroke(pen, colour, width, path) {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke(path);
}

function dot(pen, colour, [x, y], radius) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}
