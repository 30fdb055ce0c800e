"""Platformer-v0 beside itself, run another way."""

from contextlib import closing
from functools import cache
from typing import Any

from sweptbox_server.bench.timing import require
from sweptbox_server.bench.workloads import RandomPlay


class SameBits(RandomPlay):
    """It must give what one thread gives in process. Both sides are timed by the wall clock."""

    def __init__(self, count: int = 1024, **options: Any) -> None:
        super().__init__(count=count, **options)
        self.one_core = False

    def check(self) -> None:
        super().check()
        require(self.digest() == _plain_digest(self.envs.num_envs), "the results differ from one thread's in process")


@cache
def _plain_digest(count: int) -> str:
    with closing(RandomPlay(count=count)) as plain:
        plain.rate()
        return plain.digest()
