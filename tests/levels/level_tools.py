"""Loading in one call, and an oracle that knows only the shapes that went in."""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import dist

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.settings import Settings
from sweptbox.levels.loading import load_level


def loaded(level=None, /, *, settings=None, limits=None, **options):
    return load_level(level, options, settings=Settings(**settings or {}), limits=Limits(**limits or {}))


def edges(level, one_way=False):
    return sorted(map(tuple, level.edges[level.one_way == one_way].tolist()))


def bodies(level):
    return {body.id: body for body in level.bodies}


def warned(level, *words):
    return any(all(word in warning for word in words) for warning in level.report.warnings)


def box(left, top, width, height):
    return [(left, top), (left + width, top), (left + width, top + height), (left, top + height)]


def sides(points):
    return [(*start, *end) for start, end in zip(points, points[1:] + points[:1], strict=True)]


def winding(segments, x, y):
    """Counts the signed crossings of a ray toward +x."""
    crossing = [side for side in segments if (side[1] > y) != (side[3] > y)]
    return sum(1 if y1 > y0 else -1 for x0, y0, x1, y1 in crossing if x0 + (y - y0) / (y1 - y0) * (x1 - x0) > x)


def solid_at(level, x, y):
    return winding(edges(level), x, y) == 1


def picture(level, columns, rows, size=16, left=0, top=0):
    """The centres of cells, as a character grid."""
    outline = edges(level)
    return "\n".join(
        "".join(".#"[winding(outline, left + (x + 0.5) * size, top + (y + 0.5) * size)] for x in range(columns))
        for y in range(rows)
    )


def assert_outlines(level, polygons, points, step=1e-5):
    """The edges are closed, enclose just the polygons, have solid behind them only, and cannot be joined further."""
    outline = edges(level)
    shapes = [sides(polygon) for polygon in polygons]

    def inside(x, y):
        return any(winding(shape, x, y) for shape in shapes)

    assert Counter(edge[:2] for edge in outline) == Counter(edge[2:] for edge in outline)
    for x, y in points:
        assert winding(outline, x, y) == inside(x, y), (x, y)
    for x0, y0, x1, y1 in outline:
        length = dist((x0, y0), (x1, y1))
        assert length > 100 * step
        for share in 0.1371, 0.5173, 0.8629:
            x = x0 + share * (x1 - x0)
            y = y0 + share * (y1 - y0)
            across = step * (y1 - y0) / length
            down = step * (x0 - x1) / length
            assert inside(x - across, y - down) and not inside(x + across, y + down), (x0, y0, x1, y1)
    for pair in combinations(outline, 2):
        for first, second in pair, pair[::-1]:
            if first[2:] == second[:2]:
                ax, ay, bx, by, cx, cy = map(Fraction, first + second[2:])
                turn = (bx - ax) * (cy - by) - (by - ay) * (cx - bx)
                assert abs(turn) > 1e-7 * dist(first[:2], first[2:]) * dist(second[:2], second[2:]), (first, second)
