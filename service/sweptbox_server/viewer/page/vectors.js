// Arithmetic on arrays of two or three numbers.

export const plus = (one, other, factor = 1) => one.map((value, axis) => value + factor * other[axis]);
export const minus = (one, other) => plus(one, other, -1);
export const times = (vector, factor) => vector.map((value) => value * factor);
export const dot = (one, other) => one.reduce((sum, value, axis) => sum + value * other[axis], 0);
export const length = (vector) => Math.hypot(...vector);
export const unit = (vector) => times(vector, 1 / length(vector));
export const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];
export const axisVector = (axis, dimensions, size = 1) => Array.from({ length: dimensions }, (_, index) => (index === axis ? size : 0));
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
