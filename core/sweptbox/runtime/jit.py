"""How kernels are compiled and cached."""

import hashlib
import inspect
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock

from sweptbox.runtime.records import compiled_type

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime (`_nrt`) there is no reference counting, and no way to allocate.
FLAGS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _LinkOnly(JITCodeLibrary):  # type: ignore[misc]
    """numba optimises and assembles a function again in each caller. This leaves that to the entry point alone."""

    def _optimize_final_module(self) -> None:
        """Left to the entry point."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # keeps a copy for the callers
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class _InnerCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _LinkOnly(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


class _Whole(JITCodeLibrary):  # type: ignore[misc]
    """Tells LLVM that it sees every call of the inner kernels, so that it may simplify how they are called."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = "internal"
        super()._optimize_final_module()


class _EntryCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _Whole(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


def _inner(function: Function, inline: bool) -> Function:
    dispatcher = numba.njit(**FLAGS, no_cpython_wrapper=True, pipeline_class=_InnerCompiler, forceinline=inline)(
        function
    )
    resolve = dispatcher.get_call_template

    def resolve_widened(kinds: Any, keywords: Any) -> Any:
        """Otherwise it is compiled again for each constant and each width of integer that it is passed."""
        return resolve(
            [numba.int64 if isinstance(kind, numba.types.Integer) else numba.types.unliteral(kind) for kind in kinds],
            keywords,
        )

    dispatcher.get_call_template = resolve_widened
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compiled, and callable from other kernels only."""
    return _inner(function, False)


def inlined(function: Function) -> Function:
    """A kernel that is copied into its callers: for the small and hot, or those with one caller."""
    return _inner(function, True)


@cache
def cache_folder(sources: Path) -> str | None:
    """Named for all that the machine code depends on, since numba sees changes to one file only. None if unwritable."""
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK} {numba.config.OPT}".encode())
    for path in sorted(
        {
            *Path(__file__).parent.rglob("*.py"),
            *Path(__file__).parents[1].glob("kernels/**/*.py"),
            *sources.rglob("*.py"),
        }
    ):
        digest.update(path.read_bytes())
    try:
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = Path(os.environ.get("SWEPTBOX_CACHE_DIR") or Path(home) / "sweptbox") / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        return None
    return str(folder)


class Entry:
    """A kernel that Python calls as `entry[dimensions](...)`, with contiguous arrays of exactly its spans' types."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.dispatcher = numba.njit(**FLAGS, pipeline_class=_EntryCompiler, forceinline=False)(function)
        self.compiled: dict[int, Callable[..., int]] = {}

    def __getitem__(self, dimensions: int) -> Callable[..., int]:
        if dimensions not in self.compiled:
            self.compiled[dimensions] = self._compile(dimensions)
        return self.compiled[dimensions]

    def _compile(self, dimensions: int) -> Callable[..., int]:
        parameters = inspect.signature(self.function).parameters.values()
        signature = tuple(compiled_type(parameter.annotation, dimensions) for parameter in parameters)
        with global_compiler_lock:
            if folder := cache_folder(Path(inspect.getfile(self.function)).parent):
                # numba reads this setting here only, and other users of numba keep theirs.
                theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
                try:
                    self.dispatcher.enable_caching()
                finally:
                    numba.config.CACHE_DIR = theirs
            with numba.core.event.install_listener("numba:compile", _Announcer(dimensions)):
                return cast(Callable[..., int], self.dispatcher.compile(signature))


class _Announcer(numba.core.event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when the cache cannot help."""

    announced: set[int] = set()  # noqa: RUF012

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions

    def on_start(self, event: Any) -> None:
        if self.dimensions not in self.announced:
            self.announced.add(self.dimensions)
            print(
                f"sweptbox: compiling the {self.dimensions}D kernels; this takes up to a minute, once", file=sys.stderr
            )

    def on_end(self, event: Any) -> None:
        """There is nothing to add."""
