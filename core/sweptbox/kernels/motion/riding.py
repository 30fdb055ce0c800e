"""Spares most movers the platform stage's work: those far from any platform, and those that only ride on one.

Like coasting, this is a cache. It gives the bits that the search and the sweeps would.
"""

from sweptbox.kernels.collision.clearance import MARGIN, stays_within
from sweptbox.kernels.collision.geometry import gap_along, snap_to_surface, tolerance, tolerance_between
from sweptbox.kernels.collision.impacts import is_platform, tick_displacement, up_of
from sweptbox.kernels.data.state import EVERYWHERE, Clearance, Collider, Motion, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import dot, largest


@inlined
def coasting_reach(clearance: Clearance, motion: Motion, dt: float) -> Vector:
    """Returns how far along each axis a body that has a clearance can coast in this tick."""
    return (abs(motion.velocity) + (abs(clearance.acceleration) + abs(clearance.down) * clearance.pull) * dt) * dt


@inlined
def note_platforms_near(world: World, body: Collider, platforms: Span[Int32], count: int, searched: float) -> float:
    """Records and returns how far a body is from the moves of some platforms, other than its carrier's.

    They must be all that are within the distance `searched` of it.
    """
    gap = searched
    for item in range(count):
        platform = world.colliders[platforms[item]]
        half_move = tick_displacement(platform) * 0.5
        gaps = abs(platform.centre - half_move - body.centre) - abs(half_move) - platform.extent - body.extent
        if not (platform.trigger or platform.slot == world.motions[body.slot].carrier):
            gap = min(gap, largest(gaps))
    gap -= MARGIN * tolerance(largest(abs(body.centre) + body.extent) + searched)
    world.cache.clearances[body.slot].searched_at = body.centre
    world.cache.clearances[body.slot].platform_gap = gap
    world.cache.clearances[body.slot].carried_by = world.motions[body.slot].carrier
    return gap


@inlined
def seat(world: World, body: Collider, carrier: Collider) -> None:
    """Puts a body that has been carried on a level top exactly onto it again."""
    up = up_of(world, body)
    is_level = is_platform(carrier) and not (carrier.rotated or carrier.trigger or carrier.radius > 0)
    if is_level and abs(gap_along(body, body.centre, carrier, up)) <= tolerance_between(body, carrier):
        body.centre = snap_to_surface(body, body.centre, carrier, up)


@kernel
def ride(world: World, body: Collider, carrier: Collider, reach: Vector, dt: float) -> bool:
    """Carries a body with no sweep, if it can go on coasting on its carrier's top. Returns whether it did.

    `reach` is how far it may go by itself. No other platform may be near.
    """
    clearance = world.cache.clearances[body.slot]
    motion = world.motions[body.slot]
    if not is_platform(carrier) or carrier.trigger or motion.supported or world.dynamics[carrier.slot].is_belt:
        return False
    down = clearance.down
    step = dt / max(world.settings.substeps, 1)
    fall = (clearance.pull + dot(clearance.acceleration, down)) * dot(clearance.kept, abs(down)) * (step * step / 2)
    stays_down = dot(motion.velocity, down) == 0 and fall > 2 * clearance.sink
    carry = tick_displacement(carrier)
    overhang = abs(body.centre + carry - carrier.centre) + reach - carrier.extent - body.half - abs(down) * EVERYWHERE
    if not (stays_down and largest(overhang) < -clearance.sink and stays_within(clearance, body.centre, carry)):
        return False
    body.centre += carry
    seat(world, body, carrier)
    return True
