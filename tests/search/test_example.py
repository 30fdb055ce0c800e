import runpy
import sys
from pathlib import Path


def test_the_search_bot_collects_every_coin_and_ends_at_the_goal(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", "hills"])
    world = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "search_bot.py"))["world"]
    assert capsys.readouterr().out.endswith("goal\n")
    assert "coin" not in [body.layer for body in world.bodies().values()]
