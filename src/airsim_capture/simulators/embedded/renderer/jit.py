"""How the renderer's loops are compiled.

No loop allocates, so reference counting is off: with it, threads would contend for the counts of the arrays that
they share. Fast maths is off too, so that a pixel is the same in any window and neighbouring triangles leave no gap.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

unsigned = cast(Callable[[Any], int], numba.uint64)
"""Marks an index as not negative, which saves a test at every access."""


def kernel(function: Function) -> Function:
    """Called from Python; releases the GIL, and is cached on disk."""
    return cast(Function, numba.njit(nogil=True, cache=True, **_OPTIONS)(function))


def stage(function: Function) -> Function:
    """A loop that only compiled code calls."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A step inside a loop, compiled into its caller."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))
