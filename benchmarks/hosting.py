"""What hosting costs: a small world's step beside long work, a step with a state folder or on Ray, and a backup."""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import psutil
import urllib3
from launching import SWEPTBOX, Server, serving

from sweptbox_client import Client, RemoteWorld
from sweptbox_server.bench.timing import require

ROUNDS = 5
STEPS = 200


def crowd(client: Client) -> RemoteWorld:
    """5,000 bouncing balls in a closed room."""
    chance = random.Random(0)
    side = 900
    walls = [(-9, -9, side + 18, 9), (-9, side, side + 18, 9), (-9, 0, 9, side), (side, 0, 9, side)]
    balls = [
        {
            "radius": 4,
            "response": "bounce",
            "position": (chance.uniform(4, side - 4), chance.uniform(4, side - 4)),
            "velocity": (chance.uniform(-99, 99), chance.uniform(-99, 99)),
        }
        for _ in range(5000)
    ]
    return client.create_world(gravity=(0, 0), level={"solids": [{"rect": wall} for wall in walls]}, bodies=balls)


def noise(side: int) -> str:
    chance = random.Random(0)
    return "\n\nP\n" + "\n".join("".join(chance.choices("#   ", k=side)) for _ in range(side))


def timed_step(world: RemoteWorld) -> float:
    """In milliseconds."""
    began = time.perf_counter()
    world.step(select=[])
    return (time.perf_counter() - began) * 1000


def beside(small: RemoteWorld, name: str, work: Callable[[], object]) -> None:
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        times = []
        while not running.done():
            times.append(timed_step(small))
            time.sleep(0.002)
        running.result()
    cuts = statistics.quantiles(times, n=100, method="inclusive")
    print(f"{name:44}{cuts[49]:8.2f}{cuts[98]:8.2f}{max(times):8.1f}")


def fairness(client: Client) -> None:
    small = client.create_world(level=client.levels()["room"])
    large = crowd(client)
    level = noise(1000).encode()
    print(f"{'ms for a small step, beside':44}{'median':>8}{'p99':>8}{'most':>8}")
    beside(small, "nothing", lambda: time.sleep(2))
    beside(small, "5,000 bodies running 3,000 ticks", lambda: large.step(3000, select=[]))
    beside(small, "a load of 1000 by 1000 random tiles", lambda: large.load_level(level))


def side_by_side(clients: list[Client], other: str) -> None:
    """The two servers take turns, so that the machine's noise falls on both."""
    scenes: dict[str, Callable[[Client], RemoteWorld]] = {
        "the room": lambda client: client.create_world(level=client.levels()["room"]),
        "1000 by 1000 random tiles": lambda client: client.create_world(level=noise(1000)),
        "5,000 bodies": crowd,
    }
    print(f"{'mean ms for a step of one tick':44}{'plain':>8}{other:>8}")
    for name, make in scenes.items():
        worlds = [make(client) for client in clients]
        rounds = [[statistics.mean(timed_step(world) for _ in range(STEPS)) for world in worlds] for _ in range(ROUNDS)]
        print(f"{name:44}" + "".join(f"{statistics.mean(means):8.2f}" for means in zip(*rounds, strict=True)))


def backup(server: Server) -> None:
    """Times the server alone, since a client takes longer to parse the state of so many bodies."""
    process = psutil.Process(server.process_id)

    def send(method: str, route: str, payload: bytes | None = None) -> bytes:
        began = sum(process.cpu_times()[:2])
        reply = urllib3.request(method, f"{server.url}/v1/worlds/coins/{route}", body=payload, timeout=300)
        require(reply.status == 200, f"{route} was refused")
        print(f"{method + ' ' + route:44}{sum(process.cpu_times()[:2]) - began:8.1f}{len(reply.data) / 1e6:8.1f}")
        return reply.data

    print(f"{'999,000 coins':44}{'CPU s':>8}{'MB out':>8}")
    send("POST", "load-level", b"P\n" + (b"o" * 999 + b"\n") * 1000)
    send("PUT", "snapshot", send("GET", "snapshot"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ray", action="store_true", help="compare with a local Ray, not with a state folder")
    on_ray = parser.parse_args().ray
    with tempfile.TemporaryDirectory() as folder, serving(*SWEPTBOX) as plain:
        if not on_ray:
            fairness(Client(plain.url))
        with serving(*SWEPTBOX, *(("--ray", "local") if on_ray else ("--state-dir", folder))) as other:
            side_by_side([Client(plain.url), Client(other.url)], "on Ray" if on_ray else "stored")
        if not on_ray:
            backup(plain)


if __name__ == "__main__":
    main()
