"""python -m experiments.benchmark --data=DATA [--phases=NAME,...] [--sizes=small,large] [--json]

Times each phase thrice in a process of its own, with empty caches. The first run includes compilation, which is also
given apart; the rate is the last run's. For preparation it is the first run's, as the others read the cache.
"""

import json
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from absl import flags

from experiments.saving import SAVERS
from kpgan_jax.cli import shell
from kpgan_jax.config.flat import Settings
from kpgan_jax.config.sections import PRECISIONS
from kpgan_jax.errors import KpganError, require_choice
from kpgan_jax.formats.writers import WRITERS
from kpgan_jax.runtime.tuning import tune_process

Row = dict[str, Any]  # a phase's figures, by the names of their columns

SIZES = ("small", "large")
# How many documents each phase gets, for each of the sizes.
DOCUMENTS = {
    "preparation": (50_000, 500_000),
    "mle": (120, 960),
    "compact_mle": (192, 3840),
    "discriminator": (6, 36),
    "reward": (6, 36),
    "policy_gradient": (32, 480),
    "greedy": (1, 960),
    "sample": (1, 256),
    "beam": (1, 96),
    "consensus": (1, 16),
    "evaluation": (100, 20_000),
    "evaluation_binary": (100, 20_000),
    "prediction": (1, 2000),
    "prediction_binary": (1, 2000),
    "fine_tuning": (50, 500),
    "fine_tuning_binary": (50, 500),
    "export": (1, 1),
    "export_binary": (1, 1),
    **{f"read_{ending}": (1, 10_000) for ending in SAVERS},
    **{f"write_{name}": (1, 10_000) for name in WRITERS},
}
KP20K_DOCUMENTS = 510_000
GPU_BATCH_SIZES = (64, 256, 1024)
GPU_EPOCH_SECONDS = 180  # at most, for an MLE epoch of KP20k
GPU_SPEED_UP = 3  # at least, over the peer


def _measure(phase: str, data: str, documents: int, overrides: Settings) -> Row:
    tune_process()
    import jax

    from experiments import workloads

    compiling: list[float] = []

    def note(event: str, duration_secs: float, **unused: object) -> None:
        if event.endswith("backend_compile_duration"):
            compiling.append(duration_secs)

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["KPGAN_CACHE"] = scratch
        work = workloads.WORKLOADS[phase](workloads.Job(data, documents, Path(scratch), overrides))
        jax.monitoring.register_event_duration_secs_listener(note)
        seconds = []
        for _ in range(3):
            start = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - start)
        hardware = workloads.hardware()
        device = jax.local_devices()[0].memory_stats() or {}
    peak = resource.getrusage(resource.RUSAGE_CHILDREN if phase.endswith("_binary") else resource.RUSAGE_SELF).ru_maxrss
    return {
        "phase": phase,
        "documents": documents,
        "documents_per_second": documents / seconds[0 if phase == "preparation" else -1],
        "first_seconds": seconds[0],
        "last_seconds": seconds[-1],
        "compile_seconds": sum(compiling),
        "programs": len(compiling),
        "peak_gib": peak / (2**30 if sys.platform == "darwin" else 2**20),
        "device_peak_gib": device.get("peak_bytes_in_use", 0) / 2**30,
        "hardware": hardware,
    }


def measure(phase: str, data: str, documents: int, **overrides: object) -> Row:
    """Times a phase in a new process. `overrides` are settings of the recipe."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, phase, data, documents, overrides).result()


def _table_row(row: Row) -> str:
    cells = (f"{value:.2f}" if isinstance(value, float) else str(value) for value in row.values())
    return f"| {' | '.join(cells)} |"


def _check_gpu(rows: list[Row], data: str, precision: str) -> None:
    if " core" in rows[0]["hardware"]:
        raise KpganError("JAX sees no GPU; install the cuda extra")
    rates = [measure("mle", data, 100 * size, mle_batch_size=size, precision=precision) for size in GPU_BATCH_SIZES]
    epoch = KP20K_DOCUMENTS / max(row["documents_per_second"] for row in rates)
    print(
        f"An MLE epoch of {KP20K_DOCUMENTS} documents at the best of {GPU_BATCH_SIZES}: {epoch:.0f} s", file=sys.stderr
    )
    failures = [row["phase"] for row in rows if row["speed_up"] is not None and row["speed_up"] < GPU_SPEED_UP]
    if epoch > GPU_EPOCH_SECONDS:
        failures.append("the MLE epoch")
    if failures:
        raise KpganError(f"too slow: {', '.join(failures)}")


def _benchmark(values: flags.FlagValues) -> None:
    if not values.data:
        raise KpganError("--data is required")
    for name, choices in (("phases", tuple(DOCUMENTS)), ("sizes", SIZES)):
        for value in getattr(values, name):
            require_choice(name, value, choices)
    peer = json.loads(Path(values.peer).read_bytes()) if values.peer else {}
    rows: list[Row] = []
    for phase in values.phases:
        for size in values.sizes:
            row = measure(phase, values.data, DOCUMENTS[phase][SIZES.index(size)], precision=values.precision)
            row["speed_up"] = row["documents_per_second"] / peer[phase] if size == "large" and phase in peer else None
            if not rows and not values.json:
                print(_table_row({name: name for name in row}), "|---" * len(row) + "|", sep="\n")
            print(json.dumps(row) if values.json else _table_row(row), flush=True)
            rows.append(row)
    if values.check_gpu:
        _check_gpu(rows, values.data, values.precision)


def main() -> None:
    """Runs the benchmark with the flags in `sys.argv`."""
    values = flags.FlagValues()
    flags.DEFINE_string("data", None, "Labelled DATA, repeated where a size needs more.", values)
    flags.DEFINE_list("phases", list(DOCUMENTS), "What to time.", values)
    flags.DEFINE_list("sizes", list(SIZES), "Which inputs.", values)
    flags.DEFINE_enum("precision", "auto", PRECISIONS, "As for kpgan-train.", values)
    flags.DEFINE_string("peer", None, "A JSON object of another system's documents per second, by phase.", values)
    flags.DEFINE_bool("check_gpu", False, "Also sweep the MLE batch size, and fail below the GPU targets.", values)
    flags.DEFINE_bool("json", False, "One line of JSON per row.", values)
    shell.run(__doc__, values, _benchmark)


if __name__ == "__main__":
    main()
