"""Rays, sweeps, points, overlaps and nearest."""

import math

from sweptbox.kernels.collision.body_casts import find_seam, is_in_seam, size_probe
from sweptbox.kernels.collision.box_tree import has_boxes
from sweptbox.kernels.collision.broad_phase import FEW, build_index, search_index, stage_body
from sweptbox.kernels.collision.geometry import (
    INSIDE,
    MISS,
    closest_point,
    length,
    overlaps,
    snap_to_surface,
    sweep,
    tolerance,
)
from sweptbox.kernels.collision.impacts import first_impact, is_on_top
from sweptbox.kernels.collision.inside import overlaps_level
from sweptbox.kernels.collision.level_index import gather_edges
from sweptbox.kernels.collision.level_rays import hit_surface, trace_rays
from sweptbox.kernels.data.scratch import BUNDLE, Scratch, TracedRay
from sweptbox.kernels.data.state import FARTHEST, LEVEL, LEVEL_BIT, NOBODY, BodyIndex, Collider, World
from sweptbox.kernels.stages.organise import catch_up
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Int32, Record, Span, Vector
from sweptbox.runtime.sorting import first_gap, is_among
from sweptbox.runtime.vectors import dot, largest, zero

CAST, OVERLAP, NEAREST = range(3)


class QueryRecord(Record):
    shape: Collider  # of no size for a ray or a point; its centre is where the question starts
    end: Vector
    max_distance: float
    excluded: Span[Int32]  # sorted slots
    kind: int
    triggers: bool
    all: bool


class HitRecord(Record):
    point: Vector
    normal: Vector
    fraction: float  # or distance
    slot: Int32
    question: Int32
    inside: bool


class HitBuffer(Record):
    hits: Span[HitRecord]
    count: int  # goes on past the end of `hits`
    first: int  # of the present question's hits
    best: float  # its least fraction, unless it wants all
    end: int  # of the questions to answer now; another thread may lower it
    spare: HitRecord  # for sorting


@inlined
def _add_hit(answers: HitBuffer, keeps_all: bool, slot: int, fraction: float, point: Vector, normal: Vector) -> None:
    """Adds a hit, or replaces the question's one hit with a nearer one; of equals, with the lower slot's."""
    place = answers.count if keeps_all else answers.first
    if place < len(answers.hits):
        hit = answers.hits[place]
        if place < answers.count and (fraction > answers.best or (fraction == answers.best and slot > hit.slot)):
            return
        hit.slot = slot
        hit.fraction = max(fraction, 0.0)
        hit.point = point
        hit.normal = normal
        hit.inside = fraction == INSIDE
    answers.count = place + 1
    if not keeps_all:
        answers.best = min(answers.best, fraction)


@inlined
def _is_nearer(hit: HitRecord, other: HitRecord) -> bool:
    return (hit.fraction, not hit.inside, hit.slot) < (other.fraction, not other.inside, other.slot)


@inlined
def _sort_hits(answers: HitBuffer) -> None:
    """Puts the present question's hits nearest first, with a Shell sort."""
    hits = answers.hits
    gap = first_gap(answers.count - answers.first)
    while gap > 0:
        for item in range(answers.first + gap, answers.count):
            answers.spare = hits[item]
            place = item
            while place - gap >= answers.first and _is_nearer(answers.spare, hits[place - gap]):
                hits[place] = hits[place - gap]
                place -= gap
            hits[place] = answers.spare
        gap //= 3


@inlined
def _cast_at_body(
    world: World, scratch: Scratch, question: QueryRecord, answers: HitBuffer, body: Collider, may_seal: bool
) -> None:
    shape = question.shape
    start = question.shape.centre
    step = question.end - question.shape.centre
    fraction, normal, _ = sweep(shape, start, step, body, world.up)
    point = start if fraction == INSIDE else snap_to_surface(shape, start + step * fraction, body, normal)
    if fraction == MISS and may_seal:
        fraction, normal = find_seam(world, scratch, shape, question.excluded, body, step)
        point = start + step * max(fraction, 0.0)
    if fraction != MISS and (not body.one_way or is_on_top(world, shape, start, step, body, normal)):
        _add_hit(answers, question.all, body.slot, fraction, point, normal)


@kernel
def _query_bodies(
    world: World,
    scratch: Scratch,
    question: QueryRecord,
    answers: HitBuffer,
    index: BodyIndex,
    centre: Vector,
    extent: Vector,
) -> None:
    """Puts the question to the bodies in a box that it has not been put to yet."""
    shape = question.shape
    start = question.shape.centre
    size_probe(scratch.probe, start, question.end)
    extent += scratch.probe.extent + tolerance(largest(abs(centre) + extent))
    for item in range(search_index(index, centre, extent, 0, shape.mask, scratch.nearby.found)):
        body = world.colliders[scratch.nearby.found[item]]
        if scratch.asked[body.slot] == scratch.question or not body.active:
            continue
        scratch.asked[body.slot] = scratch.question
        if (body.trigger and not question.triggers) or is_among(question.excluded, len(question.excluded), body.slot):
            continue
        may_seal = largest(shape.extent) == 0 and not (body.trigger or body.one_way)
        if question.kind == OVERLAP:
            grazes = may_seal and overlaps(scratch.probe, start, body)
            if overlaps(shape, start, body) or (grazes and is_in_seam(world, scratch, shape, question.excluded, body)):
                _add_hit(answers, True, body.slot, 0.0, start, zero(start))
        elif question.kind == NEAREST:
            point = closest_point(body, start)
            if length(point - start) <= question.max_distance:
                _add_hit(answers, False, body.slot, length(point - start), point, zero(start))
        elif not may_seal or sweep(scratch.probe, start, question.end - start, body, world.up)[0] != MISS:
            _cast_at_body(world, scratch, question, answers, body, may_seal)


@inlined
def _piece_count(items: int, step: Vector, size: float) -> int:
    """Into how many boxes to cut a path, so that a long diagonal one does not look at everything."""
    return 1 + int(min(math.sqrt(items) / 4, largest(abs(step)) / (8 * size)))


@inlined
def _add_level_hit(world: World, answers: HitBuffer, keeps_all: bool, ray: TracedRay) -> None:
    if ray.fraction == INSIDE:
        _add_hit(answers, keeps_all, LEVEL, INSIDE, ray.start, zero(ray.start))
    elif ray.fraction != MISS:
        normal, corner, _ = hit_surface(world.level, ray)
        point = ray.start + ray.step * ray.fraction
        point = point - normal * dot(point, normal) + normal * dot(corner, normal)
        _add_hit(answers, keeps_all, LEVEL, ray.fraction, point, normal)


@inlined
def _cast_at_level(world: World, scratch: Scratch, question: QueryRecord, answers: HitBuffer) -> None:
    shape = question.shape
    start = question.shape.centre
    step = question.end - question.shape.centre
    if largest(shape.extent) == 0:
        scratch.bundle.rays[0].start = start
        scratch.bundle.rays[0].step = step
        trace_rays(world.level, scratch.bundle, scratch.nearby.edges.items, 1)
        _add_level_hit(world, answers, question.all, scratch.bundle.rays[0])
    elif overlaps_level(world.level, scratch.nearby, shape):
        _add_hit(answers, question.all, LEVEL, INSIDE, start, zero(start))
    else:
        items = len(world.level.edges) + (len(world.level.trees[0].boxes) if has_boxes(world.level, start) else 0)
        pieces = _piece_count(items, step, largest(shape.extent))
        for piece in range(pieces):
            middle = start + step * ((piece + 0.5) / pieces)
            gather_edges(world.level, middle, shape.extent + abs(step) / (2.0 * pieces), scratch.nearby)
            index, fraction, normal = first_impact(world, scratch.nearby, shape, start, step)
            if fraction <= (piece + 1) / pieces:
                point = snap_to_surface(shape, start + step * fraction, scratch.nearby.solids[index], normal)
                _add_hit(answers, question.all, LEVEL, fraction, point, normal)
                return


@kernel
def _cast_at_index(world: World, scratch: Scratch, question: QueryRecord, answers: HitBuffer, index: BodyIndex) -> None:
    shape = question.shape
    step = question.end - question.shape.centre
    size = largest(shape.extent + index.groups[0].extent)
    pieces = _piece_count(index.count, step, size) if index.groups[0].scale[0] > 0 else 1
    for piece in range(pieces):
        if answers.best >= piece / pieces or answers.best == INSIDE:
            centre = shape.centre + step * ((piece + 0.5) / pieces)
            extent = shape.extent + abs(step) / (2.0 * pieces)
            _query_bodies(world, scratch, question, answers, index, centre, extent)


@inlined
def _cast_at_bodies(world: World, scratch: Scratch, question: QueryRecord, answers: HitBuffer) -> None:
    if world.fixtures.count:
        _cast_at_index(world, scratch, question, answers, world.fixtures)
    if scratch.pairs.index.count:
        _cast_at_index(world, scratch, question, answers, scratch.pairs.index)


@inlined
def _query_around(world: World, scratch: Scratch, question: QueryRecord, answers: HitBuffer) -> None:
    """Answers an overlap or a nearest query. The latter looks in ever larger boxes until it finds something."""
    shape = question.shape
    start = question.shape.centre
    sees_level = shape.mask & LEVEL_BIT != 0
    extent = shape.extent
    if sees_level and overlaps_level(world.level, scratch.nearby, shape):
        _add_hit(answers, question.kind == OVERLAP, LEVEL, 0.0, start, zero(start))
    while True:
        _query_bodies(world, scratch, question, answers, world.fixtures, start, extent)
        _query_bodies(world, scratch, question, answers, scratch.pairs.index, start, extent)
        if question.kind == OVERLAP:
            return
        if sees_level:
            gather_edges(world.level, start, extent, scratch.nearby)
            for index in range(scratch.nearby.count):
                point = closest_point(scratch.nearby.solids[index], start)
                if length(point - start) <= question.max_distance:
                    _add_hit(answers, False, LEVEL, length(point - start), point, zero(start))
        if largest(extent) >= min(answers.best, question.max_distance, 16 * FARTHEST):
            return
        extent = zero(extent) + min(max(4 * largest(extent), 1.0), answers.best, question.max_distance)


@kernel
def _prepare(world: World, scratch: Scratch, mask: int, searches: int) -> None:
    catch_up(world, scratch.staging)
    count = 0
    for item in range(world.roster_count):
        body = world.colliders[world.roster[item]]
        if body.layer & mask:
            count = stage_body(scratch.staging, count, body, body.centre, body.extent, 0.0)
    build_index(scratch.pairs.index, scratch.staging, count, searches * FEW // 4)


@Entry
def answer(
    worlds: Span[World], scratches: Span[Scratch], questions: Span[QueryRecord], results: Span[HitBuffer], first: int
) -> int:
    """Answers the questions from `first` until `end` or until `hits` is full, and gives the number of the next.

    Starting at 0 indexes the moving bodies for all of the questions, so later calls need the same scratch, untouched.
    """
    world = worlds[0]
    scratch = scratches[0]
    answers = results[0]
    if first == 0:
        mask = 0
        for number in range(len(questions)):
            mask |= questions[number].shape.mask
        _prepare(world, scratch, mask, len(questions))
    for number in range(first, len(questions)):
        if number >= answers.end:
            return number
        answers.first = answers.count
        answers.best = math.inf
        scratch.question = scratch.question + 1
        if questions[number].kind == CAST:
            if questions[number].shape.mask & LEVEL_BIT:
                _cast_at_level(world, scratch, questions[number], answers)
            _cast_at_bodies(world, scratch, questions[number], answers)
        else:
            _query_around(world, scratch, questions[number], answers)
        if answers.count > len(answers.hits):  # `first` is where its hits begin
            return number
        for item in range(answers.first, answers.count):
            hit = answers.hits[item]
            hit.question = number
            hit.point += 0.0  # which turns -0.0 into 0.0
            hit.normal += 0.0
        _sort_hits(answers)
    return len(questions)


@Entry
def cast_rays(
    worlds: Span[World],
    scratches: Span[Scratch],
    questions: Span[QueryRecord],
    results: Span[HitBuffer],
    starts: Span[Vector],
    ends: Span[Vector],
) -> int:
    """Asks the one question for each ray in turn, and leaves one hit for each."""
    world = worlds[0]
    scratch = scratches[0]
    question = questions[0]
    answers = results[0]
    _prepare(world, scratch, question.shape.mask, len(starts))
    for first in range(0, len(starts), BUNDLE):
        count = min(len(starts) - first, BUNDLE)
        for item in range(count):
            ray = scratch.bundle.rays[item]
            ray.start = starts[first + item]
            ray.step = ends[first + item] - starts[first + item]
            ray.fraction = MISS
        if question.shape.mask & LEVEL_BIT:
            trace_rays(world.level, scratch.bundle, scratch.nearby.edges.items, count)
        for number in range(first, first + count):
            hit = answers.hits[number]
            end = ends[number]
            hit.slot, hit.fraction, hit.point, hit.normal, hit.inside = NOBODY, MISS, end, zero(end), False
            answers.first = answers.count = number
            answers.best = math.inf
            scratch.question = scratch.question + 1
            question.shape.centre = starts[number]
            question.end = end
            _add_level_hit(world, answers, False, scratch.bundle.rays[number - first])
            _cast_at_bodies(world, scratch, question, answers)
    return len(starts)


@Entry
def find_buried(worlds: Span[World], scratches: Span[Scratch], buried: Span[bool]) -> int:
    """Marks the slots of the movers that start inside the level."""
    world = worlds[0]
    for slot in range(len(buried)):
        body = world.colliders[slot]
        buried[slot] = (
            body.active and body.mask & LEVEL_BIT != 0 and overlaps_level(world.level, scratches[0].nearby, body)
        )
    return len(buried)
