"""The hardware: one `data` mesh axis over all devices of all hosts, the operand type and the compilation cache."""

import os
import platform
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from kpgan_jax.errors import KpganError
from kpgan_jax.runtime.files import cache_folder

Tree = TypeVar("Tree")
_ACCELERATOR_COARSENESS = 8


def join_hosts(coordinator: str, processes: int, process_id: int) -> None:
    """Call on every host before anything else uses JAX. Process 0 listens at `coordinator` and nowhere else."""
    if not 0 <= process_id < processes:
        raise KpganError(f"process_id must be from 0 to {processes - 1}; got {process_id}")
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM, on which training saves
    jax.distributed.initialize(
        coordinator, processes, process_id, coordinator_bind_address=coordinator, cluster_detection_method="deactivate"
    )


def _forget_damaged_programs(folder: Path) -> None:
    """JAX writes its cache in place and never rewrites an entry, so it would warn of a cut one at every start.

    It has no public hook for this, so its reader is wrapped, as long as it is there.
    """
    module = sys.modules.get("jax._src.compilation_cache")
    if (read := getattr(module, "get_executable_and_time", None)) is None:
        return

    def read_or_forget(key: str, *arguments: object, **options: object) -> object:
        try:
            return read(key, *arguments, **options)
        except Exception:  # the decompressors and XLA each have their own
            (folder / f"{key}-cache").unlink(missing_ok=True)
            return None, None  # not found, so JAX compiles and stores it

    vars(module)["get_executable_and_time"] = read_or_forget


@cache
def _started() -> tuple[Mesh, int]:
    """The mesh, and the id of the process that made it."""
    if not jax.config.values["jax_compilation_cache_dir"] and (folder := cache_folder("compiled")):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        _forget_damaged_programs(folder)
    return Mesh(np.array(jax.devices()), ("data",)), os.getpid()


def require_unforked() -> None:
    """A fork copies JAX but not its threads, so that any computation in the child would wait for ever."""
    if _started.cache_info().currsize and _started()[1] != os.getpid():
        raise KpganError(
            "this process was forked after a model was loaded, and JAX cannot run in it. Start the pool with "
            'multiprocessing.get_context("spawn") and load the model in each worker, or pass all texts to one '
            "predict call, which uses every core"
        )


def _mesh() -> Mesh:
    require_unforked()
    return _started()[0]


def count() -> int:
    return int(_mesh().size)


def coarseness() -> int:
    """How much larger batches and the steps between shapes are than on a CPU, where padding costs more."""
    return 1 if jax.default_backend() == "cpu" else _ACCELERATOR_COARSENESS


def coarseness_of(description: str) -> int:
    """That of the hardware of which `describe` gave this."""
    return _ACCELERATOR_COARSENESS if re.match(r"\d+ x ", description) else 1


def describe() -> str:
    kind, cpu = jax.devices()[0].device_kind, re.search(r"model name\s*: (.*)", _cpu_information())
    if kind != "cpu":
        return f"{count()} x {kind}"
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return f"{cores} core{'s' * (cores != 1)}, {cpu[1] if cpu else platform.machine()}"


def _cpu_information() -> str:
    path = Path("/proc/cpuinfo")
    return path.read_text() if path.exists() else ""


def everywhere() -> NamedSharding:
    return NamedSharding(_mesh(), PartitionSpec())


def replicate(tree: Tree) -> Tree:
    """Every host must pass the same values."""
    return _place(tree, everywhere())


def shard(tree: Tree) -> Tree:
    """Splits the first axis of each array over the devices. Every host must pass the same, whole batch."""
    return _place(tree, NamedSharding(_mesh(), PartitionSpec("data")))


def _place(tree: Tree, sharding: NamedSharding) -> Tree:
    placed: Tree = jax.tree.map(lambda x: jax.make_array_from_process_local_data(sharding, x, np.shape(x)), tree)
    return placed


def gathered(tree: Tree) -> Tree:
    """For the results of a jitted function, so that every host can read them whole."""
    whole: Tree = jax.lax.with_sharding_constraint(tree, everywhere())
    return whole


def overlapped(work: Callable[[Any], Tree], items: Iterable[Any]) -> Iterator[Tree]:
    """As `map`, but on two items at once, which fill the gaps in each other's work."""
    # Several devices must all get their work in one order.
    pool, running = ThreadPoolExecutor(2 if count() == 1 else 1), deque[Future[Tree]]()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def is_leader() -> bool:
    return jax.process_index() == 0


def any_host_says(decision: bool) -> bool:
    return bool(multihost_utils.process_allgather(np.int32(decision)).any()) if jax.process_count() > 1 else decision


def wait_for_hosts() -> None:
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices("kpgan")


@cache
def operand_type(precision: str) -> str:
    """Resolves `auto`: bfloat16 where the hardware multiplies it natively, since elsewhere it is slower."""
    if precision != "auto":
        return precision
    device: Any = jax.devices()[0]
    if device.platform == "cpu":
        native = "avx512_bf16" in _cpu_information()
    else:
        major = str(getattr(device, "compute_capability", "")).partition(".")[0]
        native = device.platform == "tpu" or (major.isdecimal() and int(major) >= 8)
    return "bfloat16" if native else "float32"
