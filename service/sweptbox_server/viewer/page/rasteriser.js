// Paints boxes and spheres pixel by pixel, with a depth buffer. It needs no graphics card, so it works in any browser.

import { plus, times, unit } from "./geometry.js";

const TOWARD_LIGHT = [0.25, 0.85, 0.46]; // Right, up and near
const SHADOW_BRIGHTNESS = 0.45; // The share of light that a face in shadow has
const OUTLINE_WHITENESS = 0.5; // How far an outline goes from its face's colour to white
const PLANES_PER_PIXEL = 64; // Faces whose planes are closer than this allows have no outline between them.
const ROUNDING_OFFSET = 0.123; // Keeps round numbers away from where rounding could go either way
const DEPTH_BIAS = 0.002; // Pixels between the depths of unlike faces in one plane, which would otherwise speckle
const MIN_FACE_AREA = 1e-9; // In pixels; a smaller face is seen edge on.
// The face that is being painted, in pixels: its middle, the half axes from there to two of its sides, and its normal
const [middle, one, other, normal] = Array.from({ length: 4 }, () => new Float64Array(3));

const dot3 = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const projectedExtent = (row, extent) =>
  Math.abs(row[0]) * extent[0] + Math.abs(row[1]) * extent[1] + Math.abs(row[2]) * extent[2];
const brightness = (facing) => SHADOW_BRIGHTNESS + (1.05 - SHADOW_BRIGHTNESS) * Math.max(facing, 0);

/** A colour such as "#54aaff" in some light, as the low three bytes of a pixel. */
function shaded(rgb, light) {
  return (
    Math.min((rgb >> 16) * light, 255) |
    (Math.min(((rgb >> 8) & 255) * light, 255) << 8) |
    (Math.min((rgb & 255) * light, 255) << 16)
  );
}

export class Rasteriser {
  canvas = new OffscreenCanvas(1, 1);
  width = 0;
  height = 0;
  used = null; // The [left, top, right, bottom] of what has been painted

  /** Starts a picture. `corner` is its first pixel on the projection's plane, and the depth that counts as 0. */
  begin({ projection, corner, scale, size: [width, height] }) {
    if (width !== this.width || height !== this.height) {
      const count = width * height;
      const image = new ImageData(width, height);
      this.canvas.width = width;
      this.canvas.height = height;
      this.width = width;
      this.height = height;
      this.image = image;
      this.pixels = new Uint32Array(image.data.buffer);
      this.depths = new Float32Array(count);
      this.planes = new Int32Array(count); // Equal where no outline is wanted, and 0 where there is nothing
      this.used = [0, 0, width, height];
    }
    const [left, top, right, bottom] = this.used;
    for (let row = top; row < bottom; row++) {
      const range = [row * width + left, row * width + right];
      this.depths.fill(Infinity, ...range);
      this.planes.fill(0, ...range);
      this.pixels.fill(0, ...range);
    }
    const [rightward, upward, nearward] = TOWARD_LIGHT;
    const towardLight = plus(
      plus(times(projection.right, rightward), projection.up, upward),
      projection.near,
      nearward,
    );
    this.projection = projection;
    this.corner = corner;
    this.scale = scale;
    this.light = projection.project(towardLight);
    this.rows = projection.viewAxes.map((row) => times(row, scale));
    this.used = [width, height, 0, 0];
  }

  /** A vector of the world in pixels. */
  projectVector(vector) {
    return this.rows.map((row) => dot3(row, vector));
  }

  /** A point of the world as a column, a row and a depth. */
  projectPoint(point) {
    return plus(this.projectVector(point), this.corner, -this.scale);
  }

  /** The depth of the nearest surface at a column and a row. */
  depthAt([x, y]) {
    return x >= 0 && x < this.width && y >= 0 && y < this.height
      ? this.depths[Math.floor(y) * this.width + Math.floor(x)]
      : Infinity;
  }

  /**
   * Paints a box or a sphere. Flush faces of one colour and `owner`, a number, have no line between them.
   * A terrain has tens of thousands of boxes, so this makes no arrays.
   */
  paint({ centre, extent, radius, halfAxes, hiddenShares }, colour, owner = 0) {
    const { rows, corner, scale, light } = this;
    const [across, down, inward] = rows;
    const rgb = parseInt(colour.slice(1), 16);
    const x = dot3(across, centre) - corner[0] * scale;
    const y = dot3(down, centre) - corner[1] * scale;
    if (!this.#markUsed(x, y, projectedExtent(across, extent), projectedExtent(down, extent))) return;
    const z = dot3(inward, centre) - corner[2] * scale + ((rgb + owner) % 11) * DEPTH_BIAS;
    if (radius) return this.#paintSphere([x, y, z], radius * scale, rgb, owner);
    const { up } = this.projection;
    const upAxis = up.findIndex(Boolean);
    for (let axis = 0; axis < 3; axis++) {
      const side = dot3(inward, halfAxes[axis]) > 0 ? -1 : 1;
      const share = hiddenShares ? hiddenShares[2 * axis + (side + 1) / 2] : 0;
      if (share >= 1) continue;
      const first = (axis + 1) % 3;
      const second = (axis + 2) % 3;
      middle[0] = x;
      middle[1] = y;
      middle[2] = z;
      for (let row = 0; row < 3; row++) {
        middle[row] += side * dot3(rows[row], halfAxes[axis]) + share * up[upAxis] * dot3(rows[row], halfAxes[upAxis]);
        one[row] = dot3(rows[row], halfAxes[first]) * (first === upAxis ? 1 - share : 1);
        other[row] = dot3(rows[row], halfAxes[second]) * (second === upAxis ? 1 - share : 1);
      }
      for (let row = 0; row < 3; row++) {
        normal[row] = one[(row + 1) % 3] * other[(row + 2) % 3] - one[(row + 2) % 3] * other[(row + 1) % 3];
      }
      if (Math.abs(normal[2]) < MIN_FACE_AREA) continue;
      const size = -Math.sign(normal[2]) * Math.sqrt(dot3(normal, normal));
      for (let row = 0; row < 3; row++) normal[row] /= size;
      const plane =
        Math.round(dot3(middle, normal) * PLANES_PER_PIXEL + ROUNDING_OFFSET) * 4099 +
        Math.round(normal[0] * 997 + normal[1] * 313 + ROUNDING_OFFSET);
      this.#paintFace(shaded(rgb, brightness(dot3(normal, light))), ((plane + owner * 7919 + rgb) << 1) | 1);
    }
  }

  /** Paints a plane through a point of the world, wherever `covers(pixel's index, column, row, depth)`. */
  paintPlane(point, direction, colour, covers) {
    const { width, height, depths } = this;
    const facing = unit(this.projectVector(direction));
    const level = dot3(this.projectPoint(point), facing);
    const pixel = shaded(parseInt(colour.slice(1), 16), brightness(dot3(facing, this.light)));
    this.used = [0, 0, width, height];
    for (let row = 0, at = 0; row < height; row++) {
      for (let column = 0; column < width; column++, at++) {
        const depth = (level - (column + 0.5) * facing[0] - (row + 0.5) * facing[1]) / facing[2];
        if (depth <= depths[at] + 1 && covers(at, column, row, depth)) this.#set(at, depth, pixel, 2);
      }
    }
  }

  /**
   * Outlines what has been painted, and puts it on the canvas. `tint` is [a, b, c, d], for a brightness of
   * a * column + b * row + c * depth + d. Where the raster `behind` is nearer, a pixel gets `hiddenAlpha`.
   */
  finish({ strength = 1, tint = [0, 0, 0, 1], behind = null, hiddenAlpha = 255 }) {
    const { width, height, planes, depths, pixels } = this;
    const [left, top, right, bottom] = this.used;
    const [a, b, c, d] = tint;
    const white = OUTLINE_WHITENESS * strength;
    const others = behind?.depths;
    for (let row = top; row < bottom; row++) {
      const above = row ? width : 0;
      const below = row < height - 1 ? width : 0;
      for (let column = left, at = row * width + left; column < right; column++, at++) {
        const plane = planes[at];
        if (!plane) continue;
        const isEdge =
          planes[at - above] !== plane ||
          planes[at + below] !== plane ||
          planes[at - (column ? 1 : 0)] !== plane ||
          planes[at + (column < width - 1 ? 1 : 0)] !== plane;
        const pixel = pixels[at];
        const lift = isEdge ? white * 255 : 0;
        const light = (a * column + b * row + c * depths[at] + d) * (isEdge ? 1 - white : 1);
        pixels[at] =
          Math.min((pixel & 255) * light + lift, 255) |
          (Math.min(((pixel >> 8) & 255) * light + lift, 255) << 8) |
          (Math.min((pixel >> 16) * light + lift, 255) << 16) |
          ((others && depths[at] > others[at] + 1 ? hiddenAlpha : 255) << 24);
      }
    }
    if (right > left) {
      this.canvas
        .getContext("2d")
        .putImageData(this.image, 0, 0, left - 1, top - 1, right - left + 2, bottom - top + 2);
    }
  }

  /** Whether a rectangle meets the picture; if so, it counts as used. */
  #markUsed(x, y, across, down) {
    const left = Math.max(Math.floor(x - across), 0);
    const right = Math.min(Math.ceil(x + across), this.width);
    const top = Math.max(Math.floor(y - down), 0);
    const bottom = Math.min(Math.ceil(y + down), this.height);
    const { used } = this;
    if (left >= right || top >= bottom) return false;
    used[0] = Math.min(used[0], left);
    used[1] = Math.min(used[1], top);
    used[2] = Math.max(used[2], right);
    used[3] = Math.max(used[3], bottom);
    return true;
  }

  #set(at, depth, pixel, plane) {
    this.depths[at] = depth;
    this.pixels[at] = pixel;
    this.planes[at] = plane;
  }

  /** Paints the face, row by row. Each pair of its sides bounds a row, unless it lies along it. */
  #paintFace(pixel, plane) {
    const { width, depths } = this;
    const x = middle[0];
    const y = middle[1];
    const z = middle[2];
    const down = Math.abs(one[1]) + Math.abs(other[1]);
    const slant = one[1] ? one[0] / one[1] : 0;
    const halfWidth = one[1] ? Math.abs(other[0] - slant * other[1]) : Infinity;
    const otherSlant = other[1] ? other[0] / other[1] : 0;
    const otherHalfWidth = other[1] ? Math.abs(one[0] - otherSlant * one[1]) : Infinity;
    const perColumn = -normal[0] / normal[2];
    const perRow = -normal[1] / normal[2];
    const last = Math.min(y + down - 0.5, this.height);
    for (let row = Math.max(Math.ceil(y - down - 0.5), 0); row < last; row++) {
      const offset = row + 0.5 - y;
      const first = Math.max(
        Math.ceil(x + Math.max(slant * offset - halfWidth, otherSlant * offset - otherHalfWidth) - 0.5),
        0,
      );
      const end = Math.min(
        Math.ceil(x + Math.min(slant * offset + halfWidth, otherSlant * offset + otherHalfWidth) - 0.5),
        width,
      );
      let depth = z + perRow * offset + perColumn * (first + 0.5 - x);
      for (let at = (row * width + first) | 0, stop = (row * width + end) | 0; at < stop; at++, depth += perColumn) {
        if (depth < depths[at]) this.#set(at, depth, pixel, plane);
      }
    }
  }

  #paintSphere([x, y, z], radius, rgb, owner) {
    const { width, depths } = this;
    const [rightward, downward, inward] = this.light;
    for (let row = Math.max(Math.floor(y - radius), 0); row < Math.min(y + radius, this.height); row++) {
      for (let column = Math.max(Math.floor(x - radius), 0); column < Math.min(x + radius, width); column++) {
        const across = column + 0.5 - x;
        const down = row + 0.5 - y;
        const rise = Math.sqrt(radius * radius - across * across - down * down);
        if (!(z - rise < depths[row * width + column])) continue;
        const light = brightness((across * rightward + down * downward - rise * inward) / radius);
        this.#set(row * width + column, z - rise, shaded(rgb, light), 2 * owner + 4);
      }
    }
  }
}
