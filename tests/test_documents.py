"""The examples, and the manual's own code and links."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def printed(capsys, example):
    runpy.run_path(str(ROOT / "examples" / example))
    return capsys.readouterr().out.splitlines()


def test_only_the_player_presses_the_button_and_pinned_balls_stop_it(capsys):
    assert printed(capsys, "arena.py") == [
        "tick 81: player pressed the button",
        "player is at x = 7.50",
        "ball is at x = 8.50",
        "other_ball is at x = 9.50",
    ]


def test_the_platformer_is_crossed_with_every_coin(capsys):
    assert [line.split()[-1] for line in printed(capsys, "platformer.py")] == ["coin_3", "coin_2", "coin", "goal"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
