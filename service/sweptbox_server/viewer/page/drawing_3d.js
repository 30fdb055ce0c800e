// Draws the solid things of a 3D world: its scenery, which is kept from frame to frame, and the bodies that move.

import { colourOf } from "./appearance.js";
import { axisVector, boundsOf, dot, extentAlong, minus, plus, times } from "./geometry.js";
import { boxesOf, cutAway, cutDistance, markHiddenSides, pathsOf, thickened, wallsOf } from "./level_shapes.js";
import * as palette from "./palette.js";
import { Rasteriser } from "./rasteriser.js";

const SUPERSAMPLING = 2; // Raster pixels to one of the page, which smooths the edges
const COARSE_SAMPLING = 0.75; // In place of that, for slow scenery while the mouse zooms or turns it
const SLOW_MS = 30; // Scenery that takes longer to paint is slow.
const MAX_PIXELS = 4e6;
const SPARE_PIXELS = 128; // Pixels of the page on each side, so that a moving view seldom needs new scenery
const THIN_PIXELS = 5;
const HIDDEN_ALPHA = 115; // Of a body behind the scenery
const FAR_TINT = 0.6;
const NEAR_TINT = 1.15;
const FULL_OUTLINE_PIXELS = 24; // Smaller boxes get fainter outlines, which would otherwise cover them.

export const isSeeThrough = (body) => body.trigger || !body.active;
export const isStatic = (body) =>
  body.movability === "immovable" && !body.path && !body.velocity.some(Boolean) && !isSeeThrough(body);

export class Renderer3D {
  isCut = false; // Whether what would hide the player is taken away
  #back = new Rasteriser();
  #front = new Rasteriser();
  #scenery = null; // Its `shapes`, with the `level`, `box` and `staticKey` that they were made from
  #isSlow = false;
  #painted = null; // How the scenery was last painted

  drawScenery(context, camera, feed) {
    const bodies = [...feed.bodies.values()];
    const toward = camera.projection.facing;
    const scenery = this.#sceneryOf(feed.level, bodies.filter(isStatic), camera);
    const cut = this.isCut && feed.player ? cutDistance(scenery.shapes, feed.player.centre, toward) : Infinity;
    if (!this.#isUpToDate(camera, scenery, cut)) this.#paintScenery(camera, scenery, cut, toward);
    this.#blit(context, camera, this.#back);
  }

  drawMoving(context, camera, feed) {
    this.#front.begin(this.#painted);
    [...feed.bodies.values()].forEach((body, index) => {
      if (!isStatic(body) && !isSeeThrough(body)) this.#front.paint(body, colourOf(body), index);
    });
    this.#front.finish({ behind: this.#back, hiddenAlpha: HIDDEN_ALPHA });
    if (feed.chosen && !isStatic(feed.chosen) && !isSeeThrough(feed.chosen)) {
      this.#drawShadow(context, camera, feed.chosen);
    }
    this.#blit(context, camera, this.#front);
  }

  /** How strongly a trigger is drawn: less if the scenery hides its middle. */
  opacityOf({ centre, extent }) {
    const back = this.#back;
    const at = back.projectPoint(centre);
    return back.depthAt(at) < at[2] - Math.min(...extent) * back.scale - 1 ? HIDDEN_ALPHA / 255 : 1;
  }

  /** The point of the scenery that a pixel of the page shows, or null. */
  surfaceAt(camera, pixel) {
    const { corner, scale, projection } = this.#painted;
    const onPlane = camera.toPlane(pixel);
    const depth = this.#back.depthAt(times(minus(onPlane, corner), scale));
    return depth < Infinity ? projection.unproject([...onPlane, corner[2] + depth / scale]) : null;
  }

  #sceneryOf(level, bodies, { box, projection }) {
    const old = this.#scenery;
    const staticKey = JSON.stringify(bodies.map((body) => [body.centre, body.halfAxes, colourOf(body)]));
    if (old?.level === level && old.staticKey === staticKey && (old.box === box || !level.edges.length)) return old;
    if (old?.level !== level) markHiddenSides(boxesOf(level), projection.up);
    const staticColour = (colour) => (colour === palette.BY_MOVABILITY.immovable ? palette.STATIC_3D : colour);
    const staticShapes = bodies.map((body) => ({ ...body, colour: staticColour(colourOf(body)) }));
    const shapes = [...boxesOf(level), ...wallsOf(level, box), ...staticShapes];
    const sides = boxesOf(level).map(({ extent }) => 2 * Math.min(...extent));
    const usualSide = Float64Array.from(sides).sort()[sides.length >> 1] || Infinity;
    const bounds = shapes.length ? boundsOf(shapes) : box;
    this.#scenery = { level, staticKey, box, shapes, usualSide, bounds };
    return this.#scenery;
  }

  /** Whether the painted scenery has all that the camera shows. */
  #isUpToDate(camera, scenery, cut) {
    const old = this.#painted;
    if (
      old?.projection !== camera.projection ||
      old.zoom !== camera.scale ||
      old.scenery !== scenery ||
      old.cut !== cut
    ) {
      return false;
    }
    if (old.isCoarse && !camera.isChanging) return false;
    const [first, last] = [[0, 0], camera.size].map((pixel) =>
      times(minus(camera.toPlane(pixel), old.corner), old.scale),
    );
    return first.every((pixels, axis) => pixels > -1 && last[axis] < old.size[axis] + 1);
  }

  #paintScenery(camera, scenery, cut, toward) {
    const { projection } = camera;
    const spare = camera.isFitted ? 0 : SPARE_PIXELS;
    const shown = camera.size.map((pixels) => pixels + 2 * spare);
    const isCoarse = camera.isChanging && this.#isSlow;
    const began = performance.now();
    const supersampling = Math.min(
      isCoarse ? COARSE_SAMPLING : SUPERSAMPLING,
      Math.sqrt(MAX_PIXELS / (shown[0] * shown[1])),
    );
    const scale = camera.scale * supersampling;
    const corner = [...camera.toPlane([-spare, -spare]), projection.project(scenery.bounds.centre)[2]];
    const back = this.#back;
    const size = shown.map((pixels) => Math.max(Math.ceil(pixels * supersampling), 1));
    this.#painted = { projection, corner, scale, size, zoom: camera.scale, scenery, cut, isCoarse };
    back.begin(this.#painted);
    for (const whole of scenery.shapes) {
      const shape = cut < Infinity ? cutAway(whole, cut, toward) : whole;
      if (shape) back.paint(shape.thin ? thickened(shape, THIN_PIXELS / scale) : shape, shape.colour);
    }
    const rising = projection.project(toward);
    const origin = dot(corner, rising) * scale;
    if (scenery.level.edges.length && projection.viewAxes[2][2]) this.#capWalls(scenery, rising, cut * scale - origin);
    // What is low, or from the side far, is darker.
    const far = extentAlong(scenery.bounds, toward) * scale;
    const lowest = dot(scenery.bounds.centre, toward) * scale - far - origin;
    const rate = (NEAR_TINT - FAR_TINT) / Math.max(2 * far, 1);
    back.finish({
      strength: Math.min(1, (scenery.usualSide * scale) / FULL_OUTLINE_PIXELS),
      tint: [...times(rising, rate), FAR_TINT - lowest * rate],
    });
    if (!isCoarse) this.#isSlow = performance.now() - began > SLOW_MS;
  }

  /** Closes the walls of a flat level at the end that faces the eye, as far as `cut` pixels along `rising`. */
  #capWalls({ level, box }, rising, cut) {
    const back = this.#back;
    const facing = axisVector(2, 3, -Math.sign(back.projection.viewAxes[2][2]));
    const origin = [...level.bounds.slice(0, 2), box.centre[2] + facing[2] * box.extent[2]];
    const context = new OffscreenCanvas(back.width, back.height).getContext("2d");
    context.setTransform(
      ...[back.projectVector([1, 0, 0]), back.projectVector([0, 1, 0]), back.projectPoint(origin)].flatMap((vector) =>
        vector.slice(0, 2),
      ),
    );
    context.fill(pathsOf(level).solid);
    const { data } = context.getImageData(0, 0, back.width, back.height);
    back.paintPlane(
      origin,
      facing,
      palette.SOLID_3D,
      (at, column, row, depth) =>
        data[4 * at + 3] > 127 && column * rising[0] + row * rising[1] + depth * rising[2] <= cut,
    );
  }

  #blit(context, camera, { canvas, used: [left, top, right, bottom] }) {
    const { corner, scale } = this.#painted;
    const ratio = camera.scale / scale;
    const size = [right - left, bottom - top];
    const at = plus(times(minus(corner.slice(0, 2), camera.toPlane([0, 0])), camera.scale), [left, top], ratio);
    if (right > left) context.drawImage(canvas, left, top, ...size, ...at, ...times(size, ratio));
  }

  /** Shows how high a body is: a line down to the scenery under it, if that can be seen, and a shadow there. */
  #drawShadow(context, camera, body) {
    const { projection } = camera;
    const back = this.#back;
    const fall = back.projectVector(times(projection.up, -1));
    if (!fall[1] || !projection.view.tilt) return;
    const feet = plus(body.centre, projection.up, -extentAlong(body, projection.up));
    const start = back.projectPoint(feet);
    const step = times(fall, 1 / fall[1]);
    const isUnder = (point) => point[2] >= back.depthAt(point);
    if (isUnder(back.projectPoint(body.centre))) return;
    let rows = 0;
    while (rows < back.height && !isUnder(plus(start, step, rows))) rows++;
    if (rows === back.height) return;
    const ground = camera.toScreen(plus(feet, projection.up, -rows / fall[1]));
    const radius = 1.25 * extentAlong(body, projection.right) * camera.scale;
    context.fillStyle = "#0006";
    context.beginPath();
    context.ellipse(...ground, radius, radius * Math.sin((projection.view.tilt * Math.PI) / 180), 0, 0, 2 * Math.PI);
    context.rect(ground[0] - 0.5, ground[1], 1, camera.toScreen(feet)[1] - ground[1]);
    context.fill();
  }
}
