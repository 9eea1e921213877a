"""Process-wide settings that make XLA fast. They must precede JAX's start, and the user's own win."""

import atexit
import ctypes
import gc
import os
import platform

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_MAX, _ARENA_MAX = -1, -2, -4, -8  # the options of glibc's `mallopt`
_THREAD_HEAP_BYTES = 64 << 20
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_XLA_FLAGS = (
    "--xla_cpu_prefer_vector_width=512 --xla_cpu_enable_concurrency_optimized_scheduler=false "
    # Tuning each product for a GPU takes minutes, which is longer than most runs train.
    "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"
)


def set_xla_flags() -> None:
    """Chooses XLA's options, unless `XLA_FLAGS` is set."""
    os.environ.setdefault("XLA_FLAGS", _XLA_FLAGS)


def keep_freed_memory(large_buffers: bool) -> None:
    """XLA allocates its buffers anew at each step. With glibc's defaults, page faults take a third of the time.

    The process then holds on to its peak memory, so this is only for training and for the binaries. A thread's own
    heap cannot keep `large_buffers`, so all threads then share one, at the price of compiling less well side by side.
    """
    if platform.libc_ver()[0] != "glibc" or any(name.startswith("MALLOC_") for name in os.environ):
        return
    libc = ctypes.CDLL(None)
    heaps = (_ARENA_MAX, 1) if large_buffers else (_TOP_PAD, _THREAD_HEAP_BYTES)
    for option, value in ((_TRIM_THRESHOLD, -1), (_MMAP_MAX, 0), heaps):
        libc.mallopt(option, value)


def collect_garbage_seldom() -> None:
    """For the binaries. Importing JAX makes so many lasting objects that collections take a fifth of a short run."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or the last collection would walk them all


def tune_process(large_buffers: bool = True) -> None:
    """Sets XLA's options and the allocator's, for a process whose whole job is ours."""
    set_xla_flags()
    keep_freed_memory(large_buffers)
