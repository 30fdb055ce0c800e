"""Each hand-written intrinsic of `runtime/` gives what plain numpy gives.

The compiler can be wrong on one processor only, so these are also run on others. They import nothing of the engine,
which would take too long to compile under emulation: `pytest --noconftest tests/runtime`.
"""

import itertools

import numpy as np
import pytest

from sweptbox.runtime import blocks, lane_math, lanes, scalars, spans, vectors
from sweptbox.runtime.blocks import BLOCK
from sweptbox.runtime.jit import Entry
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.layouts import Axes, Columns, Float32, Int8, Int32, Record, Row, Span, Vector
from sweptbox.runtime.spans import prefetch, prefetcher
from sweptbox.runtime.tables import Table

AWKWARD = [0.0, -0.0, 1.0, -1.0, 0.1, 5e-324, -1e300, np.inf, -np.inf, np.nan]
in_2d_and_3d = pytest.mark.parametrize("dimensions", [2, 3])


@pytest.fixture
def random():
    return np.random.default_rng(0)


def numbers(random, *shape):
    """Random numbers, a third of which are zeros, infinities and the like."""
    return np.where(random.random(shape) < 1 / 3, random.choice(AWKWARD, shape), random.normal(size=shape))


def assert_same(actual, expected):
    """The same numbers, and the same signs of zeros."""
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(np.signbit(actual) & (actual == 0), np.signbit(expected) & (expected == 0))


def greater(one, other):
    return np.where(one > other, one, other)


def lesser(one, other):
    return np.where(one < other, one, other)


def fold(combine, rows):
    """Combines the parts of each row from left to right."""
    *_, last = itertools.accumulate(rows.T, combine)
    return last


# lanes.py


@Entry
def keep(gaps: Span[float], items: Span[Int32], first: int, end: int, found: Span[Int32], count: int) -> int:
    return lanes.keep(lanes.load(gaps, first), items, first, end, found, count)


@pytest.mark.parametrize("length", range(-1, LANES + 2))
def test_keep_appends_the_chosen_items_for_every_mask_and_length(random, length):
    first = 3
    count = 5
    items = random.integers(-(2**31), 2**31, first + LANES).astype(np.int32)
    for mask in range(2**LANES):
        chosen = mask >> np.arange(LANES) & 1 == 1
        gaps = np.where(chosen, random.choice([0.0, -0.0, -1.0, -np.inf]), random.choice([5e-324, np.inf, np.nan]))
        found = np.full(count + LANES + 1, -7, np.int32)
        new_count = keep[2](np.append(np.zeros(first), gaps), items, first, first + length, found, count)
        expected = items[first:][chosen & (np.arange(LANES) < length)]
        assert found[:new_count].tolist() == [-7] * count + expected.tolist()
        assert found[-1] == -7


@Entry
def load_lanes(column: Span[float], masks: Span[int], first: int, bits: int, out: Span[float]) -> int:
    loaded = lanes.load(column, first)
    lacks = lanes.lacking(masks, first, bits)
    for lane in range(LANES):
        out[lane] = loaded[lane]
        out[LANES + lane] = lacks[lane]
    return 0


@pytest.mark.parametrize("bits", [0, 1, 6, 1 << 40, -(1 << 63), -1])
def test_load_and_lacking_read_eight_items_from_any_place(random, bits):
    column = numbers(random, 64)
    masks = random.choice([0, 1, 2, 5, 1 << 40, -(1 << 63)], 64)
    out = np.empty(2 * LANES)
    for first in range(64 - LANES + 1):
        load_lanes[2](column, masks, first, bits, out)
        assert_same(out[:LANES], column[first : first + LANES])
        assert_same(out[LANES:], (masks[first : first + LANES] & bits == 0).astype(float))


@Entry
def fill(items: Span[Int32], first: int, end: int, value: int) -> int:
    lanes.fill(items, first, end, value)
    return 0


def test_fill_covers_its_range_and_at_most_eight_more():
    for first, length in itertools.product(range(3), range(3 * LANES)):
        items = np.zeros(5 * LANES, np.int32)
        fill[2](items, first, first + length, -9)
        assert (items[first : first + length] == -9).all()
        assert not items[:first].any() and not items[first + length + LANES :].any()


copy_eleven = lanes.scaled_copier(11, 0.25)


@Entry
def copy_scaled(source: Span[Int8], first: int, target: Span[Float32], at: int) -> int:
    copy_eleven(source, first, target, at)
    return 0


def test_a_scaled_copier_writes_its_run_and_nothing_else():
    source = np.arange(-128, 128).astype(np.int8)
    for first in range(len(source) - 10):
        target = np.full(16, 99, np.float32)
        copy_scaled[2](source, first, target, 2)
        assert target.tolist() == [99] * 2 + (source[first : first + 11] / 4).tolist() + [99] * 3


# words.py


@Entry
def are_equal(span: Span[Int8], one: int, other: int, count: int) -> int:
    return spans.bytes_equal(span, one, other, count)


@Entry
def copy_run(span: Span[Int8], target: int, source: int, count: int, toggles: bool) -> int:
    spans.copy_bytes(span, target, source, count, toggles)
    return 0


def test_runs_differ_by_any_one_byte_within_them(random):
    run = random.integers(-128, 128, 41).astype(np.int8)
    for count, changed in itertools.product(range(40), range(1, 41)):
        span = np.tile(run, 2)
        span[changed] ^= 64
        assert are_equal[2](span, 1, 42, count) == (changed > count)


@pytest.mark.parametrize("toggles", [False, True])
def test_a_run_is_copied_or_toggled(random, toggles):
    for count in range(70):
        span = random.integers(-128, 128, 150).astype(np.int8)
        expected = span.copy()
        expected[3 : 3 + count] = span[77 : 77 + count] ^ (span[3 : 3 + count] if toggles else 0)
        copy_run[2](span, 3, 77, count, toggles)
        assert span.tolist() == expected.tolist()


# vectors.py


class Results(Record):
    sum: Vector
    difference: Vector
    product: Vector
    quotient: Vector
    with_number: Vector
    in_place: Vector
    negative: Vector
    absolute: Vector
    zero: Vector
    lesser: Vector
    greater: Vector
    clamped: Vector
    cross: Vector
    chosen: Vector
    at_largest: Vector
    replaced: Vector
    with_xy: Vector
    largest: float
    dot: float
    part: float
    length: int


class Calculation(Record):
    results: Span[Results]


@Entry
def calculate(ones: Span[Vector], others: Span[Vector], scalars: Span[float], calculations: Span[Calculation]) -> int:
    for item in range(len(ones)):
        one = ones[item]
        other = others[item]
        number = scalars[item]
        out = calculations[0].results[item]
        out.sum = one + other
        out.difference = one - other
        out.product = one * other
        out.quotient = one / other
        out.with_number = ((one + number) * number - number) / number
        out.negative = -one
        out.absolute = abs(one)
        out.zero = vectors.zero(one)
        out.lesser = vectors.lesser(one, other)
        out.greater = vectors.greater(one, other)
        out.clamped = vectors.lesser(vectors.greater(one, -number), number)
        out.cross = vectors.cross(one, other)
        out.chosen = vectors.choose(one, other, -other)
        out.at_largest = vectors.at_largest(one, other)
        out.replaced = vectors.with_part(one, item % len(one), number)
        out.with_xy = vectors.with_xy(one, number, other[0])
        out.largest = vectors.largest(one)
        out.dot = vectors.dot(one, other)
        out.part = one[item % len(one)]
        out.length = len(one)
        one += other
        one *= number
        one -= other
        out.in_place = one
    return 0


@in_2d_and_3d
def test_vectors_give_the_bits_of_plain_arithmetic(random, dimensions):
    count = 500
    one, other = numbers(random, 2, count, dimensions)
    number = numbers(random, count, 1)
    table = Table(Calculation, dimensions)
    table.reserve("results", count)
    calculate[dimensions](one, other, number.ravel(), table.records)
    is_chosen_axis = np.arange(count)[:, None] % dimensions == np.arange(dimensions)
    is_first_largest = one.argmax(axis=1)[:, None] == np.arange(dimensions)  # or the first NaN, with which none wins
    with np.errstate(all="ignore"):
        expected = {
            "sum": one + other,
            "difference": one - other,
            "product": one * other,
            "quotient": one / other,
            "with_number": ((one + number) * number - number) / number,
            "in_place": (one + other) * number - other,
            "negative": -one,
            "absolute": abs(one),
            "zero": np.zeros_like(one),
            "lesser": lesser(one, other),
            "greater": greater(one, other),
            "clamped": lesser(greater(one, -number), number),
            "chosen": np.where(one <= 0, other, -other),
            "at_largest": np.where(is_first_largest & ~np.isnan(one), other, 0.0),
            "replaced": np.where(is_chosen_axis, number, one),
            "with_xy": np.hstack([number, other[:, :1], one[:, 2:]]),
            "largest": fold(greater, one),
            "dot": fold(np.add, one * other),
            "part": one[is_chosen_axis],
            "length": np.full(count, dimensions),
        }
        if dimensions == 3:
            expected["cross"] = np.cross(one, other)
    for name, values in expected.items():
        assert_same(table["results"][0][name], values)


@Entry
def calculate_wide(column: Span[float], first: int, out: Span[float]) -> int:
    one = lanes.load(column, first)
    other = lanes.load(column, first + LANES)
    result = vectors.choose(
        one, vectors.greater(abs(one) - other, -one), vectors.lesser(one * other + 2.0, one / other)
    )
    for lane in range(LANES):
        out[lane] = result[lane]
    return 0


def test_vectors_of_eight_lanes_do_too(random):
    column = numbers(random, 300)
    out = np.empty(LANES)
    for first in range(len(column) - 2 * LANES):
        calculate_wide[2](column, first, out)
        one, other = column[first : first + 2 * LANES].reshape(2, LANES)
        with np.errstate(all="ignore"):
            assert_same(out, np.where(one <= 0, greater(abs(one) - other, -one), lesser(one * other + 2, one / other)))


# records.py, blocks.py and prefetch.py


class Particle(Row):
    position: Vector
    velocity: Vector
    weight: float
    number: Int32
    kind: Int8
    flag: bool
    axes: Axes


class Swarm(Record):
    columns: Columns[Particle]
    rows: Span[Particle]


def swarm(random, dimensions, count, worlds=1):
    """A table whose columns are random, and whose rows are zeros."""
    table = Table(Swarm, dimensions, worlds)
    for name in "columns", "rows":
        table.reserve(name, count)
    for name in "position", "velocity", "weight", "axes":
        table["columns"][name] = numbers(random, *table["columns"][name].shape)
    for name, end in ("number", 2**31 - 1), ("kind", 127), ("flag", 2):
        table["columns"][name] = random.integers(0, end, (worlds, count))
    return table


velocities_of = lanes.column_getter("velocity", float)


@Entry
def copy_column(swarms: Span[Swarm], axis: int, out: Span[float]) -> int:
    column = velocities_of(swarms[0].columns, axis)
    for item in range(len(column)):
        out[item] = column[item]
    return len(column)


@in_2d_and_3d
def test_a_column_is_one_axis_of_a_field(random, dimensions):
    table = swarm(random, dimensions, 9)
    out = np.empty(9)
    for axis in range(dimensions):
        assert copy_column[dimensions](table.records, axis, out) == 9
        assert_same(out, table["columns"]["velocity"][0, :, axis])


prefetch_some = prefetcher("velocity", "flag")


@Entry
def copy_and_change(swarms: Span[Swarm]) -> int:
    for number in range(len(swarms)):
        columns = swarms[number].columns
        rows = swarms[number].rows
        for item in range(len(rows)):
            prefetch(rows, item + 1000)
            prefetch_some(columns, item + 1000)
            rows[item] = columns[item]
            particle = columns[item]
            copy = rows[item]
            particle.position = copy.axes[1]
            particle.axes[0] = copy.velocity
            particle.number = copy.number + 1
            particle.kind = -copy.kind
            particle.flag = not copy.flag
    return 0


@in_2d_and_3d
@pytest.mark.parametrize("interleaved", [False, True])
def test_rows_and_columns_hold_the_same_fields(random, dimensions, interleaved):
    table = swarm(random, dimensions, 9, worlds=3)
    if interleaved:
        table.interleave()
    before = {name: table["columns"][name].copy() for name in table["rows"].dtype.names}
    copy_and_change[dimensions](table.records)
    after = before | {"position": before["axes"][:, :, 1], "number": before["number"] + 1, "kind": -before["kind"]}
    after |= {"flag": ~before["flag"], "axes": before["axes"].copy()}
    after["axes"][:, :, 0] = before["velocity"]
    for name in before:
        assert_same(table["rows"][name], before[name])
        assert_same(table["columns"][name], after[name])


@Entry
def advance_blocks(swarms: Span[Swarm], by_block: Span[int], by_row: Span[int]) -> int:
    columns = swarms[0].columns
    if not blocks.has_blocks(columns):
        return False
    for item in range(len(by_row)):
        by_row[item] = blocks.positive_rows(blocks.over_axes(columns[item].velocity))
    for item in range(len(by_block)):
        block = blocks.block_at(columns, item * BLOCK)
        by_block[item] = blocks.positive_rows(blocks.over_axes(block.velocity))
        block.position = block.position + block.velocity * block.weight
        block.velocity = blocks.over_axes(block.velocity)
    return True


@in_2d_and_3d
def test_a_block_is_its_rows_side_by_side(random, dimensions):
    count = 50 * BLOCK
    table = swarm(random, dimensions, count)
    columns = table.first("columns")
    columns["velocity"] = random.normal(-0.5, 1, (count, dimensions))
    position, velocity, weight = (columns[name].copy() for name in ("position", "velocity", "weight"))
    by_block = np.zeros(count // BLOCK, int)
    by_row = np.zeros(count, int)
    assert advance_blocks[dimensions](table.records, by_block, by_row)
    largest = velocity.max(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        assert_same(columns["position"], position + velocity * weight[:, None])
    assert_same(columns["velocity"], largest.repeat(dimensions, axis=1))
    assert by_row.tolist() == (largest.ravel() > 0).tolist()
    assert by_block.tolist() == (by_row.reshape(-1, BLOCK) << np.arange(BLOCK)).sum(axis=1).tolist()


@Entry
def copy_block_and_row(swarms: Span[Swarm]) -> int:
    columns = swarms[0].columns
    blocks.copy_rows(blocks.block_at(columns, 0), blocks.block_at(columns, 2 * BLOCK))
    blocks.copy_rows(columns[BLOCK], columns[3 * BLOCK])
    return 0


@in_2d_and_3d
def test_copying_rows_copies_all_their_fields_and_no_other_row(random, dimensions):
    table = swarm(random, dimensions, 4 * BLOCK)
    columns = table.first("columns")
    sources = np.arange(4 * BLOCK)
    sources[: BLOCK + 1] += 2 * BLOCK
    expected = {name: columns[name][sources] for name in columns.dtype.names}
    copy_block_and_row[dimensions](table.records)
    for name, values in expected.items():
        assert_same(columns[name], values)


def test_interleaved_worlds_have_no_blocks(random):
    table = swarm(random, 2, BLOCK, worlds=2)
    table.interleave()
    assert not advance_blocks[2](table.records, np.zeros(1, int), np.zeros(BLOCK, int))


@Entry
def advance_across_worlds(swarms: Span[Swarm], row: int, marked: int) -> int:
    block = blocks.block_across(swarms[0].columns, row)
    block.position = block.position + block.velocity * blocks.marked_rows(block.position, marked)
    particle = swarms[0].columns[0]
    particle.position = blocks.marked_rows(particle.position, marked)
    return 0


@in_2d_and_3d
@pytest.mark.parametrize("marked", [0, 0b0110, 0b1001, -1])
def test_a_block_across_worlds_is_one_row_of_each(random, dimensions, marked):
    table = swarm(random, dimensions, 3, worlds=BLOCK + 1)
    table.interleave()
    columns = table["columns"]
    expected = columns["position"].copy()
    with np.errstate(all="ignore"):
        expected[:BLOCK, 2] += columns["velocity"][:BLOCK, 2] * (marked >> np.arange(BLOCK) & 1)[:, None]
    expected[0, 0] = marked & 1
    advance_across_worlds[dimensions](table.records, 2, marked)
    assert_same(columns["position"], expected)


# scalars.py


@Entry
def pick_and_find_bits(words: Span[int], ones: Span[float], others: Span[float]) -> int:
    for item in range(len(words)):
        ones[item] = scalars.pick(words[item] < 0, ones[item], others[item])
        words[item] = scalars.lowest_bit(words[item])
    return 0


def test_picking_a_number_and_finding_the_lowest_bit(random):
    places = np.arange(64)
    words = (random.integers(-(2**63), 2**63, 64) | 1) << places
    ones, others = numbers(random, 2, 64)
    expected = np.where(words < 0, ones, others)
    pick_and_find_bits[2](words, ones, others)
    assert_same(ones, expected)
    assert words.tolist() == places.tolist()


@Entry
def count_bits(word: int) -> int:
    return scalars.count_bits(word)


@pytest.mark.parametrize(("word", "count"), [(0, 0), (0b1011, 3), (-1, 64), (-(2**63), 1)])
def test_counting_bits(word, count):
    assert count_bits[2](word) == count


@Entry
def pick_integer(one: int, other: int) -> int:
    return scalars.pick_integer(one < other, one, other)


def test_picking_an_integer():
    for one, other in itertools.product((-(2**63), -1, 0, 2**40, 2**63 - 1), repeat=2):
        assert pick_integer[2](one, other) == min(one, other)


# lane_math.py


@Entry
def store_roots(column: Span[float], first: int, out: Span[float], at: int) -> int:
    lane_math.store(out, at, lane_math.square_root(lanes.load(column, first)))
    return 0


def test_store_and_square_root(random):
    for first, at in itertools.product(range(LANES), repeat=2):
        column = numbers(random, 2 * LANES)
        out = numbers(random, 2 * LANES)
        expected = out.copy()
        with np.errstate(invalid="ignore"):
            expected[at : at + LANES] = np.sqrt(column[first : first + LANES])
        store_roots[2](column, first, out, at)
        assert_same(out, expected)


@Entry
def lanes_at_most(values: Span[float], limit: float) -> int:
    return lane_math.lanes_at_most(lanes.load(values, 0), limit)


def test_lanes_at_most(random):
    for limit in AWKWARD:
        for _ in range(LANES):
            values = random.choice(AWKWARD, LANES)
            expected = sum(1 << lane for lane in range(LANES) if values[lane] <= limit)
            assert lanes_at_most[2](values, limit) == expected
