"""Runs the passes of a search within its budget of states and ticks, and says how fine the next one should be."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from sweptbox.runtime.tables import Array
from sweptbox.search.exploration import Explorer, PassSettings
from sweptbox.search.kernels.state import PAIR_EACH, PAIR_NEARBY, UNPAIRED
from sweptbox.search.memory import OutOfStates
from sweptbox.search.routes import Route

# Resolutions, as multiples of the agent's least side
COARSEST_RESOLUTION = 2.0
USUAL_RESOLUTION = 0.5
FINEST_RESOLUTION = 0.125
CHEAP_PASS_STATES = 12_000  # a pass of fewer is followed by a finer one, even beyond the usual resolution
GROWTH_PER_PASS = 12  # about how many times more states the next finer pass takes


@dataclass
class Progress:
    """How much of its budget a search has used."""

    max_states: int
    max_ticks: int
    states: int = 0
    ticks: int = 0
    explored: Array = field(default_factory=lambda: np.empty(0))
    """The `Segment`s of the largest pass so far, for a picture."""

    @property
    def states_left(self) -> int:
        return self.max_states - self.states


class PassRunner:
    """Runs the passes of an explorer, and keeps the count of a search's progress."""

    def __init__(self, explorer: Explorer, progress: Progress) -> None:
        self.explorer = explorer
        self.progress = progress
        self._side = explorer.abilities.least_side

    def pairings(self, with_threats: bool) -> list[int]:
        """Returns the kinds of pairing that can make a difference, in the order in which to try them."""
        groups = self.explorer.groups
        pairings = [UNPAIRED]
        if groups.changeable_count or not groups.is_threat.all() or (with_threats and groups.is_threat.any()):
            pairings.append(PAIR_EACH)
        if groups.changeable_count > 1:
            pairings.append(PAIR_NEARBY)
        return pairings

    def may_go_finer(self, resolution: float, states: int) -> bool:
        """Returns whether a pass of this many states was cheap enough for a finer one than usual to follow."""
        is_cheap = states < CHEAP_PASS_STATES and GROWTH_PER_PASS * states < self.progress.states_left
        return is_cheap and resolution / 2 >= FINEST_RESOLUTION * self._side

    def refinements(
        self, pairing: int, with_threats: bool, fine_enough: float, stops_there: bool
    ) -> Iterator[PassSettings]:
        """Yields the settings of ever finer passes. Run each before asking for the next.

        Unless it `stops_there`, they go beyond the resolution that is fine enough for as long as they are cheap.
        """
        coarser_passes = max(math.floor(math.log2(COARSEST_RESOLUTION * self._side / fine_enough)), 0)
        resolution = fine_enough * 2**coarser_passes
        while True:
            states_before = self.progress.states
            is_fine = resolution <= fine_enough
            yield PassSettings(pairing, with_threats, resolution, precise=is_fine)
            if is_fine and (stops_there or not self.may_go_finer(resolution, self.progress.states - states_before)):
                return
            resolution /= 2

    def run(
        self,
        settings: PassSettings,
        is_done: Callable[[], bool] = lambda: False,
        take_route: Callable[[Route], Iterator[int]] = lambda _: iter(()),
        max_states: int | None = None,
    ) -> Iterator[int]:
        """Runs one pass until nothing is left to try or `is_done`, and hands each route over as it is found."""
        explorer = self.explorer
        progress = self.progress
        states_before = progress.states
        if settings.pairing != UNPAIRED:
            yield from explorer.survey_obstacles()
        try:
            for found in explorer.run_pass(settings, progress.states_left if max_states is None else max_states):
                progress.states = states_before + explorer.state_count
                if isinstance(found, Route):
                    yield from take_route(found)
                else:
                    yield found
                if is_done():
                    return
                if progress.ticks > progress.max_ticks:
                    raise OutOfStates
        finally:
            progress.states = states_before + explorer.state_count
            explorer.end_pass()
            progress.explored = explorer.explored
