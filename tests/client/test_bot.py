import subprocess
import sys
from pathlib import Path

BOT = Path(__file__).parents[2] / "examples" / "bot.py"


def test_the_bot_crosses_the_room(server_url):
    printed = subprocess.check_output([sys.executable, BOT, server_url], text=True, timeout=120)
    assert printed.count("jumping") == 2
    assert printed.endswith("reached the goal\n")
