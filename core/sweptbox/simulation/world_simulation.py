"""The simulation of one world: its scene, which ticks run in place, and the working memory for those."""

from typing import Self

from sweptbox.kernels.tick import run_ticks
from sweptbox.levels.index import LevelIndex
from sweptbox.simulation.memory import bytes_per_found, capacity_of
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.tick_runner import TickRunner
from sweptbox.simulation.workspace import LINKS_KEPT, Workspace, is_oversized


class Simulation(TickRunner):
    """Runs the ticks of one scene, whose table has a single row."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene.table, scene.level_index.max_found)
        self.scene = scene
        self.world_run = scene.table.record.run
        """The kernels' `WorldRun`."""
        self.version = 0
        """Grows with every change. Queries keep their index of the moving bodies for as long as it stays the same."""

    def branch(self, scene: Scene) -> Self:
        """Returns a simulation of another scene with this one's working memory. The two cannot run at the same time.

        Either it replaces this one, or it is never queried: their versions would be mistaken for each other.
        """
        branch: Self = type(self)(scene)
        fits = scene.dimensions == self.worlds.dimensions and scene.level_index.max_found == self.max_found
        if fits and capacity_of(self.worlds) <= 2 * scene.capacity:
            branch._workspaces = self._workspaces[:]
        branch.version = self.version + 1
        return branch

    def try_ticks(self, workspace: Workspace, share: float, max_events: int) -> bool:
        """Runs the ticks that the buffers have room for as they are. Returns whether none is left for `run_ticks`."""
        worlds = self.worlds
        return run_ticks[worlds.dimensions](worlds.records, workspace.records, 0, 1, share, max_events) == 1

    def follow_scene(self) -> None:
        """Catches up with the scene, after that has been given another level or table."""
        self.worlds = self.scene.table
        self.world_run = self.worlds.record.run
        self.version += 1
        self._generation = -1
        if self.scene.level_index.max_found > self.max_found:
            self.max_found = self.scene.level_index.max_found
            self._workspaces = []

    def growth_with(self, level_index: LevelIndex) -> int:
        """Returns how much more memory the scene would take with another level, if the present one were kept too."""
        more_found = max(level_index.max_found - self.max_found, 0)
        return level_index.bytes_beside(self.scene.level_index) + more_found * bytes_per_found(self.worlds.dimensions)

    @property
    def growth(self) -> int:
        """A number that changes whenever a buffer does."""
        return self.worlds.generation + self.workspace().table.generation

    def trim(self) -> None:
        """Gives back the memory that a burst of events or overlaps took."""
        links = self.scene.links
        if is_oversized(self.worlds.length("links"), len(links)):
            self.worlds.release("links", 2 * len(links))
            self.scene.links[:] = links
        pushes = self.scene.pushes
        if is_oversized(self.worlds.length("pushes"), len(pushes)):
            self.worlds.release("pushes", 2 * len(pushes))
            self.scene.pushes[:] = pushes
        self.workspace().log.link_count = len(links)  # a refused tick, or one of a copy, may have left another count
        self.workspace().trim()

    def untrim(self) -> None:
        """Makes room again for as many overlaps as there are, which spares running the next tick twice."""
        link_count = self.worlds.record.link_count
        if link_count > LINKS_KEPT:
            self.workspace().table.reserve("log.links", link_count * 5 // 4)
