"""Draws the results of peers.py."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from sweptbox_server.bench.timing import format_number

OURS = "#1f7ae0"
THEIRS = "#b4bcc8"
INK = "#1c2430"


def draw(results: list[dict[str, Any]], path: Path) -> None:
    """A pair of bars for each row. Each pair has its own scale, since the units differ."""
    figure = Figure(figsize=(9, 0.3 + 0.68 * len(results)), layout="constrained")
    axes = figure.subplots()
    for place, result in enumerate(results):
        longest = max(result["ours"], result["theirs"])
        for side, name, colour, shift in (("ours", "Sweptbox", OURS, -0.19), ("theirs", result["peer"], THEIRS, 0.19)):
            bars = axes.barh(place + shift, result[side] / longest, 0.34, color=colour)
            axes.bar_label(bars, [f"{format_number(result[side])}  {name}"], padding=5, fontsize=9, color=INK)
        axes.text(1.75, place, f"{result['ratio']:.3g}x", ha="right", va="center", size=12, weight="bold", color=INK)
    axes.set_yticks(range(len(results)), [f"{result['title']}\n{result['unit']}/s" for result in results], color=INK)
    axes.set(xticks=[], xlim=(0, 1.75), ylim=(len(results) - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0, pad=8)
    figure.savefig(path, dpi=150)
