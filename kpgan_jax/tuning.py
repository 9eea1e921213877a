"""Process-wide settings that make XLA fast. They must precede JAX's start, and the user's own win."""

import ctypes
import os
import platform
from functools import cache

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8
_XLA_FLAGS = (
    "--xla_cpu_prefer_vector_width=512 --xla_cpu_enable_concurrency_optimized_scheduler=false "
    # Tuning each product for a GPU takes minutes, which is longer than most runs train.
    "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"
)


def _keep_freed_memory() -> None:
    """XLA allocates its buffers anew at each step. With glibc's defaults, page faults take a third of the time."""
    libc = ctypes.CDLL(None)
    for option, value in ((_TRIM_THRESHOLD, -1), (_MMAP_MAX, 0), (_ARENA_MAX, 1)):
        libc.mallopt(option, value)


@cache
def tune_process() -> None:
    os.environ.setdefault("XLA_FLAGS", _XLA_FLAGS)
    if platform.libc_ver()[0] == "glibc" and not any(name.startswith("MALLOC_") for name in os.environ):
        _keep_freed_memory()
