"""How inner loops are compiled."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

# Reordered sums let dot products use vector instructions; NaN and infinity keep their meaning. No loop is
# called from C, and the wrapper for that takes time to compile.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}


def compiled_callee(function: Callable[..., Any]) -> Any:
    """For what only compiled loops call. It needs no wrapper for Python, and so compiles sooner."""
    return register_jitable(**_OPTIONS)(function)


def compiled(function: Callable[..., Any], signature: Any = None) -> Any:
    """Compile with Numba, and keep the machine code on disk where there is a place for it."""
    try:
        return numba.njit(signature, cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # Numba's way of saying that no cache folder is writable
        return numba.njit(signature, nogil=True, **_OPTIONS)(function)


class _CompileNotice(event.Listener):
    """Tells the user, once in a process, why a call is slow. A loop read from the cache is no such event."""

    given = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.given and module.startswith("polyideal."):
            self.given = True
            # Python prints this on stderr, unless the program has set up logging of its own.
            logging.getLogger("polyideal").warning(
                "polyideal is compiling its inner loops. This takes a few seconds, and later runs reuse them."
            )

    def on_end(self, compilation: Any) -> None:
        pass


_NOTICE = _CompileNotice()
event.register("numba:compile", _NOTICE)
