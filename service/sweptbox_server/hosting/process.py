"""Sets up logging, thread switching, the allocator and the import path in a process that serves requests."""

import ctypes
import logging
import platform
import sys
import threading
import time
from pathlib import Path

from sweptbox_server.options import Options

SWITCH_SECONDS = 0.0005  # How long the event loop waits for a thread that is running Python; the default is 5 ms.
M_ARENA_MAX = -8  # Of glibc's `mallopt`
TRIM_SECONDS = 1


def prepare_process(options: Options) -> None:
    """Sets up logging, thread switching, the allocator and the import path in a process that serves requests."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("sweptbox").setLevel(options.log_level.upper())
    sys.setswitchinterval(SWITCH_SECONDS)
    if platform.libc_ver()[0] == "glibc":  # It keeps what each thread has freed, which no budget counts.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_ARENA_MAX, 1)
        threading.Thread(target=_return_freed_memory, args=(libc,), name="trimmer", daemon=True).start()
    if options.task:  # As `python -m` would, so that a task's module may lie in the current folder.
        sys.path.insert(0, str(Path.cwd()))


def _return_freed_memory(libc: ctypes.CDLL) -> None:
    """Keeps handing freed memory back to the system."""
    while True:
        time.sleep(TRIM_SECONDS)
        libc.malloc_trim(ctypes.c_size_t(0))
