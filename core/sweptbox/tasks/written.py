"""The name under which stored pickles ask for the environments of a written task. `storage.migrations` reads those."""

from sweptbox.tasks.environments import Environments

WrittenEnvironments = Environments
