// Draws a feed on the canvas. Sizes are in pixels.

import * as colours from "./colours.js";
import { boxOutline, traceLevel } from "./outlines.js";

const MARK_TICKS = 60; // How long an event stays marked
const MOST_CORNERS = 5000;
const traced = new WeakMap();

export function draw(canvas, camera, feed) {
  [canvas.width, canvas.height] = camera.size.map((pixels) => Math.round(pixels * devicePixelRatio));
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineJoin = pen.lineCap = "round";
  pen.font = "600 11px system-ui, sans-serif";
  pen.textAlign = "center";
  drawLevel(pen, camera, feed.level);
  drawTrail(pen, camera, feed.trail);
  const bodies = [...feed.bodies.values()].sort((one, other) => other.trigger - one.trigger);
  for (const body of bodies) drawBody(pen, camera, body, feed.settings?.gravity ?? [0, 1]);
  for (const event of feed.events) drawMark(pen, camera, event, (feed.tick - event.tick) / MARK_TICKS);
  if (feed.chosen) drawName(pen, camera, feed.chosen);
}

function drawLevel(pen, camera, level) {
  if (!traced.has(level)) traced.set(level, traceLevel(level));
  const { solid, oneWay, corners } = traced.get(level), [left, top, width, height] = level.bounds;
  pen.save();
  pen.translate(...camera.toScreen([left, top]));
  pen.scale(camera.scale, camera.scale);
  pen.fillStyle = colours.EMPTY;
  pen.fillRect(0, 0, width, height);
  pen.fillStyle = colours.SOLID;
  pen.fill(solid);
  stroke(pen, colours.EDGE, 1.25 / camera.scale, solid);
  stroke(pen, colours.ONE_WAY, 2.5 / camera.scale, oneWay);
  pen.restore();
  // Corners are dotted only where there is room for them.
  if (corners.length < Math.min(MOST_CORNERS, (width * height * camera.scale ** 2) / 1000)) {
    for (const corner of corners) dot(pen, colours.CORNER, camera.toScreen(corner), 1.75);
  }
}

function drawTrail(pen, camera, trail) {
  trail.forEach(({ at }, index) => {
    pen.globalAlpha = (0.8 * (index + 1)) / trail.length;
    dot(pen, colours.PLAYER, camera.toScreen(at), 1.5);
  });
  pen.globalAlpha = 1;
}

function drawBody(pen, camera, body, gravity) {
  const [x, y] = camera.toScreen(body.centre), colour = colours.colourOf(body), path = new Path2D();
  if (body.radius) {
    path.arc(x, y, body.radius * camera.scale, 0, 2 * Math.PI);
  } else {
    for (const [across, down] of boxOutline(body)) path.lineTo(x + across * camera.scale, y + down * camera.scale);
    path.closePath();
  }
  pen.fillStyle = body.trigger ? `${colour}48` : colour;
  pen.fill(path);
  if (body.on_wall) stroke(pen, colours.WALL, 2.5, path);
  else if (body.trigger) stroke(pen, colour, 1, path);
  // A bar lies along the side that faces the ground or the ceiling.
  const axis = gravity[0] ? 0 : 1, down = Math.sign(gravity[axis]) || 1;
  if (body.on_ground) drawSide(pen, camera, body, axis, down, colours.GROUND);
  if (body.on_ceiling) drawSide(pen, camera, body, axis, -down, colours.CEILING);
}

function drawSide(pen, camera, { centre, half }, axis, side, colour) {
  const path = new Path2D();
  for (const end of [-1, 1]) {
    path.lineTo(...camera.toScreen(centre.map((value, each) => value + half[each] * (each === axis ? side : end))));
  }
  stroke(pen, colour, Math.min(4, Math.max(1, (half[axis] * camera.scale) / 3)), path);
}

/** A ring that widens and fades as `age` goes from 0 to 1. */
function drawMark(pen, camera, { at, type }, age) {
  if (!at || age < 0 || age >= 1) return;
  const [x, y] = camera.toScreen(at), radius = 10 + 14 * Math.sqrt(age), ring = new Path2D();
  ring.arc(x, y, radius, 0, 2 * Math.PI);
  pen.globalAlpha = 1 - age * age;
  stroke(pen, colours.EVENTS[type], 1.5, ring);
  pen.fillStyle = colours.EVENTS[type];
  pen.fillText(type, x, type === "exit" ? y + radius + 13 : y - radius - 5); // It often comes with an `enter`.
  pen.globalAlpha = 1;
}

function drawName(pen, camera, { id, centre, half }) {
  const [x, y] = camera.toScreen([centre[0], centre[1] - half[1]]);
  pen.fillStyle = colours.CORNER;
  pen.fillText(id, x, y - 8);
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
