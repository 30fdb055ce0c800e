"""`python -m sweptbox_server` is the `sweptbox` command."""

import sys

from sweptbox_server.cli.command import main

sys.exit(main())
