"""The examples, and the manual's own code and links."""

import re
import runpy
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from sweptbox import World

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def printed(capsys, example, *arguments):
    with mock.patch("sys.argv", [example, *arguments]):
        runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")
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


def test_the_game_is_played_to_its_end_here_and_over_http(capsys, server_url):
    lines = printed(capsys, "game.py")
    assert [line.split()[-1] for line in lines] == ["belt", "7", "water", "dashed", "ladder", "guard"]
    assert printed(capsys, "game.py", server_url) == lines


def test_the_game_server_keeps_its_players_up_to_date_and_replays_its_match(capsys, server_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    *views, replayed = printed(capsys, "game_server.py", server_url)
    for line, name in zip(views, ["idle", "late"], strict=True):
        found = re.fullmatch(rf"{name} agrees with the server, after (\d+) bodies in 300 ticks", line)
        assert found and int(found[1]) < 300  # of five or so in each tick
    assert replayed == "match.replay runs as recorded; coins: {'early': 2, 'late': 2}"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def at(server_url, code):
    return re.sub(r"(localhost|127\.0\.0\.1):8000", server_url.removeprefix("http://"), code)


def pages_with(language, text=""):
    found = [page for page in PAGES if any(text in code for code in blocks(page, language))]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pages_with("python")
def test_the_python_in_the_manual_runs(page, server_url, tmp_path, monkeypatch):
    """The extended tests run the parts that need Ray or Stable-Baselines3."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    names = {}
    for code in blocks(page, "python"):
        if not re.search(r"import ray|stable_baselines3", code):
            exec(at(server_url, code), names)
    assert bool(names) == (page.name != "ray.md")


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("sh")), reason="needs curl and a shell")
@pages_with("sh", "curl ")
def test_the_curl_calls_in_the_manual_succeed(page, server_url, tmp_path):
    lines = [line for code in blocks(page, "sh") for line in code.splitlines() if line.startswith(("printf", "curl"))]
    script = at(server_url, "\n".join(lines)).replace("curl ", "curl --fail --noproxy '*' ")
    ended = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr


@pytest.mark.parametrize(("language", "form"), [("json", "ascii"), ("lua", "lua")])
def test_the_levels_in_the_manual_load(language, form):
    (text,) = blocks(ROOT / "docs" / "levels.md", language)
    report = World().load_level(text)
    assert report.format == form and report.edge_count >= 4


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_architecture_page_names_only_files_that_exist():
    files = [path.as_posix() for folder in ("core", "service", "tests") for path in (ROOT / folder).rglob("*.py")]
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs" / "architecture.md").read_text("utf-8"))
    assert len(named) > 50
    assert [name for name in named if not any(file.endswith("/" + name) for file in files)] == []
