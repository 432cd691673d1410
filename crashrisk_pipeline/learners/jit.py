"""How this package uses Numba: compiled at first use, cached on disk, free of the GIL."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

_VERSION = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
_COMMON: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER: dict[str, Any] = _COMMON | {"no_cpython_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function that Python calls."""
    # Numba files its cache by name and watches only the function's own file, so it would miss a helper's change.
    function.__qualname__ += f"_{_VERSION:x}"
    return njit(function, cache=True, nogil=True, **_COMMON)


helper = njit(forceinline=True, **_HELPER)
"""A function that only compiled functions may call, and that neither makes nor returns an array.

It needs no entry from Python and counts no references, so it compiles faster and costs nothing to call.
"""

summing_helper = njit(fastmath={"reassoc"}, **_HELPER)
"""A helper that may add in any order, which lets the processor add several numbers at once."""


@helper
def look_ahead(array: np.ndarray, rows: np.ndarray, i: int, column: int) -> None:
    """In a loop that has reached `rows[i]`, have the processor start loading a row that it will come to soon."""
    _prefetch(array, rows[min(i + 16, len(rows) - 1)], column)  # type: ignore[call-arg]  # Numba adds the first


@intrinsic
def _prefetch(_: Any, array: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        address = cgutils.get_item_pointer(context, builder, array, view, arguments[1:])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        for_reading_data = [cgutils.int32_t(flag) for flag in (0, 3, 1)]
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *for_reading_data])

    return types.void(array, types.intp, types.intp), generate
