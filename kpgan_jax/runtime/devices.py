"""The hardware: one `data` mesh axis over all devices of all hosts, and the shapes and operand type that suit it."""

import os
import platform
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Semaphore
from typing import TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from kpgan_jax.errors import KpganError, UsageError
from kpgan_jax.runtime.compilation_cache import enable_compilation_cache

Item = TypeVar("Item")
Tree = TypeVar("Tree")
_ACCELERATOR_COARSENESS = 8
_TURNS = Semaphore(2)


def join_hosts(coordinator: str, processes: int, process_id: int) -> None:
    """Call on every host before anything else uses JAX. Process 0 listens at `coordinator` and nowhere else."""
    if not 0 <= process_id < processes:
        raise UsageError(f"process_id must be from 0 to {processes - 1}; got {process_id}")
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM, on which training saves
    jax.distributed.initialize(
        coordinator, processes, process_id, coordinator_bind_address=coordinator, cluster_detection_method="deactivate"
    )


@cache
def _started() -> tuple[Mesh, int]:
    """The mesh, and the id of the process that made it."""
    enable_compilation_cache()
    return Mesh(np.array(jax.devices()), ("data",)), os.getpid()


def require_unforked() -> None:
    """Refuses to go on in a forked child, which has JAX but not its threads, and so would wait for ever."""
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
    """How many devices there are, on all hosts together."""
    return int(_mesh().size)


def coarseness() -> int:
    """How much larger batches and the steps between shapes are than on a CPU, where padding costs more."""
    return 1 if jax.default_backend() == "cpu" else _ACCELERATOR_COARSENESS


def coarseness_of(description: str) -> int:
    """The `coarseness` of the hardware that `describe` gave this description of."""
    return _ACCELERATOR_COARSENESS if re.match(r"\d+ x ", description) else 1


def describe() -> str:
    """The hardware in words: the number and kind of accelerators, or the processor and its usable cores."""
    kind = jax.devices()[0].device_kind
    if kind != "cpu":
        return f"{count()} x {kind}"
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    unit = "core" if cores == 1 else "cores"
    model = re.search(r"model name\s*: (.*)", _cpu_information())
    return f"{cores} {unit}, {model[1] if model else platform.machine()}"


def _cpu_information() -> str:
    path = Path("/proc/cpuinfo")
    return path.read_text() if path.exists() else ""


def everywhere() -> NamedSharding:
    """The sharding that keeps a whole copy on every device."""
    return NamedSharding(_mesh(), PartitionSpec())


def replicate(tree: Tree) -> Tree:
    """Copies each array to every device. Every host must pass the same values."""
    return _place(tree, everywhere())


def shard(tree: Tree) -> Tree:
    """Splits the first axis of each array over the devices. Every host must pass the same, whole batch."""
    return _place(tree, NamedSharding(_mesh(), PartitionSpec("data")))


def _place(tree: Tree, sharding: NamedSharding) -> Tree:
    placed: Tree = jax.tree.map(lambda x: jax.make_array_from_process_local_data(sharding, x, np.shape(x)), tree)
    return placed


def gathered(tree: Tree) -> Tree:
    """Inside a jitted function, keeps results whole on every device, so that every host can read them."""
    whole: Tree = jax.lax.with_sharding_constraint(tree, everywhere())
    return whole


def overlapped(work: Callable[[Item], Tree], items: Iterable[Item], at_once: int = 2) -> Iterator[Tree]:
    """As `map`, but on other threads and ahead of the caller, so that they fill the gaps in each other's work."""
    if count() > 1:  # which must all get their work in one order
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(at_once)
    running: deque[Future[Tree]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > at_once:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def rehearsing(calls: Sequence[Callable[[], object]]) -> Iterator[None]:
    """Meanwhile makes the calls on other threads and drops what they give, so that their programs are compiled."""
    with ThreadPoolExecutor(2) as pool:
        if count() == 1:  # as in `overlapped`
            for call in calls:
                pool.submit(call)
        yield


def compile_for(program: jax.stages.Wrapped, *arguments: object) -> None:
    """Compiles a jitted function for arguments like these, without running it."""
    program.lower(*arguments).compile()


def run_in_turn(program: Callable[..., Tree], *arguments: object) -> Tree:
    """A jitted function's results, on the host. Only two run at once, since each takes memory."""
    with _TURNS:
        results: Tree = jax.device_get(program(*arguments))
    return results


def finished_on_cpu(results: Tree) -> Tree:
    """Waits for a program on a CPU, where two run side by side only if two threads do so. A GPU keeps its queue."""
    ready: Tree = jax.block_until_ready(results) if jax.default_backend() == "cpu" else results
    return ready


def is_leader() -> bool:
    """Whether this is process 0, which alone writes the files that the hosts share."""
    return jax.process_index() == 0


def any_host_says(decision: bool) -> bool:
    """Whether `decision` is true on any host. Every host must call it at the same point."""
    if jax.process_count() == 1:
        return decision
    return bool(multihost_utils.process_allgather(np.int32(decision)).any())


def wait_for_hosts() -> None:
    """Returns once every host has called it."""
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices("kpgan")


@cache
def operand_type(precision: str) -> str:
    """Resolves `auto`: bfloat16 where the hardware multiplies it natively, since elsewhere it is slower."""
    if precision != "auto":
        return precision
    device = jax.devices()[0]
    if device.platform == "cpu":
        native = "avx512_bf16" in _cpu_information()
    else:
        major = str(getattr(device, "compute_capability", "")).partition(".")[0]
        native = device.platform == "tpu" or (major.isdecimal() and int(major) >= 8)
    return "bfloat16" if native else "float32"
