"""How inner loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba

# One type serves C-ordered, Fortran-ordered, strided and read-only input, so each loop compiles once.
CHUNK = numba.types.Array(numba.types.float64, 2, "A", readonly=True)


def compiled(function: Callable[..., Any], signature: Any = None) -> Any:
    """Compile with Numba, and keep the machine code on disk where there is a place for it."""
    # Reordered sums let dot products use vector instructions; NaN and infinity keep their meaning.
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    try:
        return numba.njit(signature, cache=True, **options)(function)
    except RuntimeError:  # Numba's way of saying that no cache folder is writable
        return numba.njit(signature, **options)(function)
