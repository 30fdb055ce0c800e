"""Sets up logging, thread switching and the import path in a process that serves requests."""

import logging
import sys
from pathlib import Path

from sweptbox_server.options import Options

SWITCH_SECONDS = 0.0005  # How long the event loop waits for a thread that is running Python; the default is 5 ms.


def prepare_process(options: Options) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("sweptbox").setLevel(options.log_level.upper())
    sys.setswitchinterval(SWITCH_SECONDS)
    if options.task:  # As `python -m` would, so that a task's module may lie in the current folder.
        sys.path.insert(0, str(Path.cwd()))
