"""How this package uses Numba: compiled at first use, cached on disk, free of the GIL.

Numba renews a cached kernel only when the kernel's own file changes. After editing a function that kernels in other
files call, delete this package's `__pycache__`.
"""

from numba import njit

kernel = njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
"""A compiled function that Python calls."""

helper = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
"""A compiled function that only compiled functions may call, and that neither makes nor returns an array.

It needs no entry from Python and counts no references, so it compiles faster and costs next to nothing to call.
"""
