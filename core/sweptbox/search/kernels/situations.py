"""Keeps track of what effects have changed.

A *situation* is the state of all *switched* bodies, such as keys and doors. It is stored once, as its differences from
the start, and each node names its own. A *distinct* situation has cells of its own, so that the agent can walk back
over visited ground with a key. As there may be 2 ** n situations, all are distinct only in an *exact* pass. In
others, the first is, and each that has a change which no earlier one had. The rest share their cells, in which a
situation is novel if it has the highest *rank* so far, which goes by its number of changes.
"""

from sweptbox.kernels.data.families import is_switched_on
from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import largest
from sweptbox.search.kernels.cells import fill_buckets, find_bucket, hash_combine, hash_vector
from sweptbox.search.kernels.placements import read_placement, write_placement
from sweptbox.search.kernels.state import NONE, SearchNode, SearchState, SwitchedBody

POSITION_SCALE = 2.0**20  # positions that are nearer than one over this count as the same
RANKS = 4096  # for each count of changes. Its square fits a score of 32 bits.


@inlined
def _change_key(world: World, switched: SwitchedBody) -> int:
    """Returns a hash of a switched body's state, or zero if that is as it was at the start."""
    slot = switched.slot
    body = world.colliders[slot]
    initial = switched.initial
    is_on = is_switched_on(world, slot)
    was_on = initial.active or initial.suspended
    key = hash_combine(slot, body.alive + 2 * is_on + 4 * body.moves)
    is_same = body.alive == initial.alive and is_on == was_on and body.moves == initial.moves
    if not switched.is_tracked:
        key = hash_vector(key, body.centre * POSITION_SCALE)
        is_same = is_same and largest(abs(body.centre - initial.centre)) == 0
    return 0 if is_same else key


@inlined
def _add_change(search: SearchState, world: World, switched_index: int, key: int) -> int:
    """Stores the state that a switched body has in a world, and returns its index."""
    change = search.changes[search.change_count]
    change.key = key
    change.switched = switched_index
    read_placement(world, search.switched[switched_index].slot, change.placement)
    search.change_count += 1
    return search.change_count - 1


@inlined
def _add_situation(search: SearchState, world: World, key: int) -> int:
    """Stores the situation of a world, and returns its index."""
    situation = search.situations[search.situation_count]
    situation.key = key
    situation.first_change = search.listed_count
    situation.is_distinct = search.is_exact or search.situation_count == 0
    progress = 0
    for index in range(len(search.switched)):
        switched = search.switched[index]
        change_key = _change_key(world, switched)
        if change_key == 0:
            continue
        bucket = find_bucket(search.change_buckets, search.changes, change_key)
        if search.change_buckets[bucket] == NONE:
            search.change_buckets[bucket] = _add_change(search, world, index, change_key)
            situation.is_distinct |= switched.counts_as_progress
        progress += switched.counts_as_progress
        search.listed_changes[search.listed_count] = search.change_buckets[bucket]
        search.listed_count += 1
    situation.progress = progress
    search.has_shared_cells |= not situation.is_distinct
    situation.end_change = search.listed_count
    # Of equals the first wins everywhere. If each kept its own part of the level, none might get to the next key.
    situation.rank = min(progress, RANKS - 1) * RANKS - min(search.ranks_given[progress], RANKS - 1)
    search.ranks_given[progress] += 1
    search.situation_count += 1
    return search.situation_count - 1


@kernel
def find_situation(search: SearchState, world: World) -> int:
    """Returns the index of the situation that a world is in, which is added if it is new."""
    key = NONE
    for index in range(len(search.switched)):
        key ^= _change_key(world, search.switched[index])
    bucket = find_bucket(search.situation_buckets, search.situations, key)
    if search.situation_buckets[bucket] == NONE:
        search.situation_buckets[bucket] = _add_situation(search, world, key)
    return int(search.situation_buckets[bucket])


@inlined
def forget_last_situation(search: SearchState) -> None:
    """Takes back the situation that was added last, unless it is distinct. No node may be in it."""
    situation = search.situations[search.situation_count - 1]
    if not situation.is_distinct:
        search.situation_buckets[find_bucket(search.situation_buckets, search.situations, situation.key)] = NONE
        search.ranks_given[situation.progress] -= 1
        search.listed_count = situation.first_change
        search.situation_count -= 1


@inlined
def situation_salt(search: SearchState, node: SearchNode) -> int:
    """Returns what to fold into the keys of a node's cells: zero if its situation has none of its own."""
    if len(search.switched) == 0:
        return 0
    situation = search.situations[node.situation]
    return situation.key if situation.is_distinct else 0


@kernel
def load_situation(search: SearchState, world: World, situation_index: int) -> None:
    """Puts the switched bodies of a row into a situation. Those that are tracked are left to their node."""
    situation = search.situations[situation_index]
    item = situation.first_change
    for index in range(len(search.switched)):
        switched = search.switched[index]
        placement = switched.initial
        if item < situation.end_change and search.changes[search.listed_changes[item]].switched == index:
            placement = search.changes[search.listed_changes[item]].placement
            item += 1
        if not switched.is_tracked:
            write_placement(world, switched.slot, placement)


@Entry
def note_initial_situation(searches: Span[SearchState], worlds: Span[World]) -> int:
    """Records the state of each switched body as the one from which situations differ."""
    search = searches[0]
    for index in range(len(search.switched)):
        read_placement(worlds[0], search.switched[index].slot, search.switched[index].initial)
    return len(search.switched)


@Entry
def index_situations(searches: Span[SearchState]) -> int:
    """Enters all situations into empty buckets."""
    search = searches[0]
    fill_buckets(search.situation_buckets, search.situations, search.situation_count)
    return search.situation_count


@Entry
def index_changes(searches: Span[SearchState]) -> int:
    """Enters all changes into empty buckets."""
    search = searches[0]
    fill_buckets(search.change_buckets, search.changes, search.change_count)
    return search.change_count
