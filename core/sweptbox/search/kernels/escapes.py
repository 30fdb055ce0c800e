"""Keeps the escape graph, which tells from where the agent is known to be able to end its run.

A *vertex* is a cell in which the agent has a foothold: it stands, climbs, swims or is stuck. An *edge* is a move from
one to the next that the search has really played, so states that were merged in mid-air add none. A vertex is *safe*
once edges lead from it to a goal or a death. The others are only candidates for soft locks, since edges are missing.

The same foothold may be safe or not by what has become of other bodies, the *subjects*. A *joint* graph has the state
of them all in each key. Otherwise it has several *aspects*: one of the agent alone, and one of it with each subject.
"""

from sweptbox.kernels.data.state import ONCE, World
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import dot, largest
from sweptbox.search.kernels.cells import (
    COARSE_SCALE,
    MAX_BOOSTS,
    agent_flags,
    cell_index,
    count_state,
    fill_buckets,
    find_bucket,
    grid_position,
    has_inertia,
    has_moved,
    hash_combine,
    hash_vector,
    is_in_play,
    lasting_velocity,
)
from sweptbox.search.kernels.expand import add_segment
from sweptbox.search.kernels.rows import saved_agent
from sweptbox.search.kernels.state import (
    BUILD,
    NONE,
    PROBE,
    VERTEX_CELL,
    Frontier,
    GraphState,
    SearchNode,
    SearchState,
    Subject,
)

GROUND_SCALE = 4.0  # of the graph's scale, for the height of the ground: even a low step may be a way of no return
LEDGE_TOLERANCE = 1e-6
RECENT_EDGES = 24  # of a vertex, among which a new one is looked for


@kernel
def _mark_safe(graph: GraphState, vertex: int) -> None:
    """Marks a vertex as safe, and all from which edges lead to it."""
    if graph.vertices[vertex].is_safe:
        return
    graph.vertices[vertex].is_safe = True
    graph.vertices[vertex].next_pending = NONE
    pending = vertex
    while pending != NONE:
        edge = graph.vertices[pending].first_edge
        pending = graph.vertices[pending].next_pending
        while edge != NONE:
            source = graph.edges[edge].source
            if not graph.vertices[source].is_safe:
                graph.vertices[source].is_safe = True
                graph.vertices[source].next_pending = pending
                pending = source
            edge = graph.edges[edge].next


@kernel
def _add_edge(graph: GraphState, source: int, vertex: int) -> None:
    """Records that the agent has come from one vertex to another."""
    if source in (NONE, vertex) or graph.vertices[source].is_safe:
        return
    if graph.vertices[vertex].is_safe:
        _mark_safe(graph, source)
        return
    edge = graph.vertices[vertex].first_edge
    for _ in range(RECENT_EDGES):
        if edge == NONE:
            break
        if graph.edges[edge].source == source:
            return
        edge = graph.edges[edge].next
    graph.edges[graph.edge_count].source = source
    graph.edges[graph.edge_count].next = graph.vertices[vertex].first_edge
    graph.vertices[vertex].first_edge = graph.edge_count
    graph.edge_count += 1


@inlined
def note_escape(graph: GraphState, frontier: Frontier, node_index: int) -> None:
    """Records that a run has ended in the tick after a node."""
    for aspect in range(graph.aspect_count):
        anchor = frontier.anchors[node_index * graph.aspect_count + aspect]
        if anchor != NONE:
            _mark_safe(graph, anchor)


@inlined
def anchor_root(graph: GraphState, frontier: Frontier) -> None:
    """Gives the root node its anchors: none, or in a probe the vertex that is in question."""
    for aspect in range(graph.aspect_count):
        frontier.anchors[aspect] = NONE
    if graph.mode == PROBE:
        frontier.anchors[graph.vertices[graph.root].aspect] = graph.root


@inlined
def _count_ledges_below(graph: GraphState, height: float) -> int:
    low = 0
    high = len(graph.ledges)
    while low < high:
        middle = (low + high) >> 1
        if graph.ledges[middle] <= height + LEDGE_TOLERANCE:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _agent_key(search: SearchState, world: World, node: SearchNode, fineness: float) -> int:
    """Returns the key of the agent's cell, at a factor of the graph's scale. No cell spans a one-way solid's top."""
    graph = search.graph
    agent = search.agent
    motion = world.motions[agent]
    control = world.controls[agent]
    centre = world.colliders[agent].centre
    height = dot(centre, world.settings.up)
    inertial = has_inertia(world, agent, motion, control, node.in_zone)
    key = hash_combine(agent_flags(world, agent, node), min(control.boosts, MAX_BOOSTS))
    key = hash_combine(key, _count_ledges_below(graph, height))
    if motion.on_ground and motion.carrier < 0:
        key = hash_combine(key, cell_index(height * graph.scale * fineness * GROUND_SCALE))
    key = hash_vector(key, grid_position(search, centre, graph.scale * fineness))
    return hash_vector(key, lasting_velocity(world, agent, inertial) * graph.velocity_scale * fineness)


@kernel
def _subject_key(search: SearchState, world: World, subject: Subject) -> int:
    """Returns a hash of a subject's state, or zero if it counts only once it is gone or has arrived, and is neither."""
    slot = subject.slot
    if not is_in_play(search, world, slot):
        return hash_combine(slot, NONE)
    if subject.by_place:
        return hash_vector(slot, grid_position(search, world.colliders[slot].centre, search.graph.scale * COARSE_SCALE))
    dynamics = world.dynamics[slot]
    motion = world.motions[slot]
    has_started = dynamics.path_length > 0 and dynamics.path_mode == ONCE and motion.travelled > 0
    return hash_combine(slot, slot) if has_started and largest(abs(motion.velocity)) == 0 else 0


@inlined
def _aspect_state(search: SearchState, world: World, background: World, aspect: int) -> int:
    """Returns a hash of the states of the subjects that an aspect has, or zero if none of them counts now."""
    graph = search.graph
    first = 0 if graph.is_joint else max(aspect - 1, 0)
    end = len(graph.subjects) if graph.is_joint else aspect
    key = 0
    for index in range(first, end):
        subject = graph.subjects[index]
        key ^= _subject_key(search, background if subject.is_obstacle else world, subject)
    return key


@kernel
def _find_vertex(search: SearchState, world: World, node: SearchNode, key: int, aspect: int) -> int:
    """Returns the vertex with a key, or NONE. While the graph is built, the node adds and owns a missing one."""
    graph = search.graph
    bucket = find_bucket(graph.buckets, graph.vertices, key)
    if graph.buckets[bucket] == NONE and graph.mode == BUILD and count_state(search):
        centre = world.colliders[search.agent].centre
        vertex = graph.vertices[graph.vertex_count]
        vertex.key = key
        vertex.place = hash_vector(0, grid_position(search, centre, graph.place_scale))
        vertex.aspect = aspect
        if node.new_cells & VERTEX_CELL:  # it has just added one in another aspect
            vertex.segment = search.segment_count - 1
        else:
            vertex.segment = add_segment(search, node, centre, world.motions[search.agent].on_ground)
        vertex.end_tick = search.tick + 1
        vertex.first_edge = NONE
        vertex.last_probe = 0
        vertex.is_safe = False
        graph.buckets[bucket] = graph.vertex_count
        graph.vertex_count += 1
        node.owned_cells |= VERTEX_CELL
        node.new_cells |= VERTEX_CELL
    return int(graph.buckets[bucket])


@kernel
def visit_vertices(
    search: SearchState,
    world: World,
    background: World,
    old: Frontier,
    parent_index: int,
    new: Frontier,
    inherited: int,
    has_foothold: bool,
) -> None:
    """Gives the node just past the end of `new` its anchors, and adds the edges from those of its parent."""
    graph = search.graph
    node = new.nodes[new.count]
    old_first = parent_index * graph.aspect_count
    first = new.count * graph.aspect_count
    for aspect in range(graph.aspect_count):
        new.anchors[first + aspect] = old.anchors[old_first + aspect]
    if not has_foothold:
        return

    fine_key = _agent_key(search, world, node, 1.0)
    coarse_key = _agent_key(search, world, node, COARSE_SCALE) if len(graph.subjects) else 0
    stays = True
    for aspect in range(graph.aspect_count):
        anchor = new.anchors[first + aspect]
        if graph.mode == PROBE and anchor == NONE:
            continue
        state = _aspect_state(search, world, background, aspect)
        key = hash_combine(coarse_key, state) if state else fine_key  # so all aspects share the plain vertices
        vertex = anchor
        if anchor == NONE or graph.vertices[anchor].key != key:
            vertex = _find_vertex(search, world, node, key, aspect)
            stays = False
        if vertex != NONE:
            _add_edge(graph, anchor, vertex)
            graph.vertices[vertex].last_probe = graph.probe
            new.anchors[first + aspect] = vertex
    if stays and has_moved(world, search.agent, saved_agent(search, old, parent_index)):
        node.owned_cells |= inherited & VERTEX_CELL


@Entry
def mark_safe(searches: Span[SearchState], vertices: Span[int]) -> int:
    """Marks some vertices as safe, and all from which edges lead to them."""
    for index in range(len(vertices)):
        _mark_safe(searches[0].graph, vertices[index])
    return len(vertices)


@Entry
def index_vertices(searches: Span[SearchState]) -> int:
    """Enters all vertices into empty buckets."""
    graph = searches[0].graph
    fill_buckets(graph.buckets, graph.vertices, graph.vertex_count)
    return graph.vertex_count
