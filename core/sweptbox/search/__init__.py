"""Finds the routes that a controlled body, the *agent*, can take to its targets. This is the engine of `World.reach`.

**The algorithm** is a breadth-first search over simulated ticks, with novelty pruning as in Iterated Width. A *node* is
the state after some sequence of inputs, and the *frontier* is all nodes at one tick. To get the next frontier:

1. *Expand* (`kernels/expand.py`). Each node keeps its present action. One that has just entered a new cell also tries
   every other action. Each of those *attempts* is loaded into a row of a table of worlds.
2. Run the engine's real tick once on all rows. The search has no physics of its own.
3. *Prune* (`kernels/prune.py`). Drop the attempts that touched something to avoid, left the level, or are not novel.

**Novelty** (`kernels/novelty.py`). States are continuous, so they are discretised: a *cell* is a hash of the agent's
rounded position and velocity, and of what it can do there. The first node to enter a cell *owns* it, and a node lives
only while it owns one. Where other bodies move, the agent's cell is also *paired* with the cell of each of them, so the
number of states grows with the sum of what they do and not with the product.

Merging states loses precise moves, so two are added back: the best take-offs of a neighbourhood are followed until
they land, and the agent is lined up with *passages* that are barely wider than it is.

**Passes** (`searches.py`). A *pass* is one such search from the start. The first has coarse cells and no pairing; finer
and paired ones follow while targets are left. Each route is replayed in the whole world before it becomes a plan. So
the search is sound but not complete: "reached" is certain, and "unreached" is evidence.

**Bodies** (`classification.py`). A node stores only the agent and the *pushables*, the moving bodies that it can
disturb. The other moving bodies that matter are *dynamic obstacles*, such as platforms and patrols: they do the same
whatever the agent does, so one *background* world plays them for all nodes.

Start at `searches.py`. `exploration.py` runs one pass and owns its memory, `abilities.py` lists the agent's actions and
estimates its range, and `validation.py` refuses an agent that cannot be searched.
"""
