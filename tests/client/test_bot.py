import subprocess
import sys
from pathlib import Path

BOT = Path(__file__).parents[2] / "examples" / "bot.py"


def test_the_bot_crosses_the_room(server_url):
    printed = subprocess.check_output([sys.executable, BOT, server_url, "--speed", "inf"], text=True, timeout=120)
    assert printed.count("jumping") == 2
    assert printed.endswith("reached the goal\n")


def test_the_bot_explains_itself_and_a_refusal(server_url):
    assert "--speed" in subprocess.check_output([sys.executable, BOT, "--help"], text=True, timeout=120)
    refused = subprocess.run(
        [sys.executable, BOT, server_url, "--world", "a b"], capture_output=True, text=True, check=False
    )
    assert (refused.returncode, refused.stderr[:5], refused.stderr.count("\n")) == (1, "bot: ", 1)
