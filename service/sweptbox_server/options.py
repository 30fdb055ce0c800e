"""The server's options. Each is a flag of `sweptbox serve` and a `SWEPTBOX_*` variable."""

import ipaddress
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import psutil
from pydantic import ByteSize, ConfigDict, Field, PositiveInt, SecretStr, TypeAdapter, ValidationInfo, field_validator
from pydantic_settings import CliToggleFlag

from sweptbox.definitions.limits import Limits

CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")
ORIGIN = re.compile(r"\*|null|[a-z][a-z0-9+.-]*://[^/\s]+")
ROOT_PATH = re.compile(r"(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*")
RESERVED_PATH = re.compile(
    r"/(v1(/(worlds|envs|levels|step|socket)(/.*)?)?|docs(/.*)?|viewer|health|metrics|openapi\.json)"
)
TASK = re.compile(r"[\w.]+:[\w.]+")


def _split_items(value: str | list[str]) -> list[str]:
    """Returns the items of an option that is repeated, or has commas."""
    text = value if isinstance(value, str) else ",".join(value)
    return text.replace(",", " ").split()


def is_loopback(host: str) -> bool:
    """Returns whether a host name or address can be reached only from this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def default_memory_budget() -> int:
    """Returns half the bytes of memory of the machine or the container, whichever has less."""
    sizes = [psutil.virtual_memory().total]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # The file says "max" where there is no limit.
            sizes.append(int(path.read_text()))
    return min(sizes) // 2


class ServerOptions(Limits):
    """The limits of the core, and what only a server needs."""

    model_config = ConfigDict(validate_default=True)

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    """The port to listen on; 0 picks a free one."""
    state_dir: Path | None = None
    """A folder in which to store every change to a world. Without one, worlds live in memory."""
    salvage: CliToggleFlag[bool] = False
    """Start with what is left of a damaged state folder. The damaged files are kept in a subfolder."""
    token: SecretStr | None = None
    """Everything under /v1 then needs `Authorization: Bearer TOKEN`. Prefer the variable: others can see a flag."""
    no_token: CliToggleFlag[bool] = False
    """Listen beyond loopback without a token. Whoever can reach the server can then use and delete every world."""
    root_path: str = ""
    """The path under which a proxy serves this server, such as /physics. The proxy may strip it or pass it on."""
    allow_origin: tuple[str, ...] = ()
    """Web origins whose pages may use the server, such as http://localhost:5173, separated by commas; * for all."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """One of debug (every request), info, warning and error."""
    max_memory_bytes: PositiveInt = Field(default_factory=default_memory_budget)
    """Bytes for all worlds and environments together; by default half the machine's or the container's."""
    env_idle_seconds: Annotated[float, Field(gt=0, le=1e9)] = 3600
    """An environment that nobody uses for this long is freed. Worlds never are."""
    max_step_seconds: Annotated[float, Field(gt=0, le=1e9)] | None = None
    """A step, query, rollout or search of a world is cancelled after this long. By default it never is."""
    stop_seconds: Annotated[float, Field(gt=0, le=1e6)] = 8
    """How long a stop may take. Steps that are still running near its end are cancelled, and clients dropped."""
    task: tuple[str, ...] = ()
    """A task to serve, as module:Class. Repeat it, or use commas."""
    ray: Annotated[str, Field(min_length=1)] | None = None
    """Host worlds in Ray actors: a cluster's HOST:PORT, auto for the one on this machine, or local to start one."""
    ray_actors: Annotated[int, Field(ge=1, le=4096)] = 2
    """How many actors share the worlds, with --ray. Every gateway, and a state folder, must keep to one number."""

    @field_validator("*", mode="before")
    @classmethod
    def _read_units(cls, value: Any, info: ValidationInfo) -> Any:
        """Reads sizes that are written like 64MiB."""
        is_size = isinstance(value, str) and (info.field_name or "").endswith("_bytes")
        return int(TypeAdapter(ByteSize).validate_python(value)) if is_size else value

    @field_validator("allow_origin", mode="before")
    @classmethod
    def _read_origins(cls, value: str | list[str]) -> list[str]:
        """Puts origins in the form in which browsers send them."""
        origins = [origin.lower().rstrip("/") for origin in _split_items(value)]
        for origin in origins:
            if not ORIGIN.fullmatch(origin):
                raise ValueError(f"{origin} is not an origin; give a scheme and a host, such as http://localhost:5173")
        return origins

    @field_validator("root_path")
    @classmethod
    def _read_root_path(cls, value: str) -> str:
        """Gives the path one leading slash and no trailing one."""
        path = f"/{value.strip('/')}".rstrip("/")
        if not ROOT_PATH.fullmatch(path):
            raise ValueError("give a path of letters, digits and - . _ ~, such as /physics, with no host")
        if RESERVED_PATH.fullmatch(path):
            raise ValueError(f"the server has routes of its own at {path}; choose another, such as /physics")
        return path

    @field_validator("task", mode="before")
    @classmethod
    def _read_tasks(cls, value: str | list[str]) -> list[str]:
        tasks = _split_items(value)
        for task in tasks:
            if not TASK.fullmatch(task):
                raise ValueError(f"{task} does not name a task; give module:Class, such as my_game.tasks:KeyAndDoor")
        return tasks

    @field_validator("token", mode="before")
    @classmethod
    def _read_token(cls, value: Any) -> Any:
        """Trims the token: one from a file often ends in a line break, which no header can carry."""
        if not isinstance(value, str):
            return value
        token = value.strip()
        if not re.fullmatch(r"[ -~]+", token):
            raise ValueError("give printable ASCII characters, since a token travels in a header")
        return token

    @property
    def limits(self) -> Limits:
        """The limits of the core. A snapshot is smaller than its world, so whatever fits the budget can come back."""
        limits = self.model_dump(include=set(Limits.model_fields))
        limits["max_snapshot_bytes"] = self.max_snapshot_bytes or self.max_memory_bytes
        return Limits(**limits)
