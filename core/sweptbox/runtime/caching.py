"""Keeps the machine code of entry points on disk.

numba's own cache sees changes to one source file only, ignores a folder that it cannot write to, and trusts its files.
"""

import hashlib
import os
import pickle
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

PACKAGE = Path(__file__).parents[1]
CHECKSUM_BYTES = 32


def sources_digest(*folders: Path) -> str:
    """Hashes the sources in some folders, with the version and the settings of the compiler."""
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK} {numba.config.OPT}".encode())
    for path in sorted({path for folder in folders for path in folder.rglob("*.py")}):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@cache
def cache_folder(sources: Path) -> Path:
    """Returns the folder for the machine code of the entry points in the folder `sources`."""
    root = Path(os.environ.get("SWEPTBOX_CACHE_DIR") or user_cache_path("sweptbox", appauthor=False))
    return root / sources_digest(PACKAGE / "runtime", PACKAGE / "kernels", sources)


class CodeCache(FunctionCache):  # type: ignore[misc]
    """Keeps a file with a checksum for each signature and processor. What it cannot read or write is compiled again."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        self._py_func = function
        self._cache_path = folder

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum = content[:CHECKSUM_BYTES]
        code = content[CHECKSUM_BYTES:]
        if hashlib.sha256(code).digest() != checksum:
            return None
        return CompileResult._rebuild(context, *pickle.loads(code))  # noqa: SLF001

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process only
            return
        code = dumps(compiled._reduce())  # noqa: SLF001
        path = self._path(signature, compiled.codegen)
        unfinished = path.with_suffix(f".{secrets.token_hex(8)}")
        with suppress(OSError):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                unfinished.write_bytes(hashlib.sha256(code).digest() + code)
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._py_func
        place = function.__module__, function.__qualname__, function.__code__.co_firstlineno
        key = repr((place, sys.implementation.cache_tag, self._index_key(signature, codegen)))
        return self._cache_path / f"{function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.nbc"
