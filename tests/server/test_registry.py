import asyncio

import pytest

from sweptbox.errors import NotFound
from sweptbox_server.hosting.budget import Budget
from sweptbox_server.hosting.registry import Registry

IDLE = 0.02


async def filled(idle_seconds):
    budget = Budget(100)
    registry = Registry("environment", budget, idle_seconds)
    async with registry.lock("a"):
        registry.put("a", object(), 60)
    return registry, budget


def test_an_idle_one_is_freed_and_the_error_says_why():
    async def scenario():
        registry, budget = await filled(IDLE)
        assert budget.free_bytes == 40
        await asyncio.sleep(2 * IDLE)
        assert budget.free_bytes == 100
        with pytest.raises(NotFound, match="idle"):
            registry.get("a")

    asyncio.run(scenario())


def test_one_in_use_stays_however_long_the_use():
    async def scenario():
        registry, _ = await filled(IDLE)
        async with registry.lock("a"):
            await asyncio.sleep(2 * IDLE)
        assert "a" in registry
        await asyncio.sleep(2 * IDLE)
        assert "a" not in registry

    asyncio.run(scenario())


def test_an_onlooker_keeps_nothing_alive():
    async def scenario():
        registry, _ = await filled(IDLE)
        for _ in range(8):
            async with registry.lock("a", keep_alive=False):
                pass
            await asyncio.sleep(IDLE / 4)
        assert "a" not in registry

    asyncio.run(scenario())


def test_without_an_idle_time_nothing_is_freed():
    async def scenario():
        registry, _ = await filled(None)
        await asyncio.sleep(2 * IDLE)
        assert list(registry) == ["a"]

    asyncio.run(scenario())
