"""Scores a trained run on the benchmarks, and writes the result, which has everything that the tables need."""

import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import kpgan_jax
from experiments.clock import Clock
from experiments.runs import Run, departures
from kpgan_jax.data.documents import Document
from kpgan_jax.evaluation.protocols import CHAN
from kpgan_jax.evaluation.report import ScoredSet, build_report, score_set
from kpgan_jax.evaluation.scoring import KINDS
from kpgan_jax.runtime.files import write_whole

if TYPE_CHECKING:
    from kpgan_jax.storage.workdir import Workdir

Outcome = dict[str, Any]  # the JSON object of one run's result, as `write_result` lays it out
SetResult = dict[str, Any]  # its part for one system on one test set, as `_set_result` lays it out

RANKED = 50  # phrases in a ranking
METRICS = ("f1@5", "f1@m", "map@5", "ndcg@5", "alpha_ndcg@5", "count_mae", "predicted")
_FIRST_COUNT = ord("0")


def pack_counts(counts: Iterator[float]) -> str:
    """A character per document, which keeps a result small enough to commit."""
    return "".join(chr(_FIRST_COUNT + round(count)) for count in counts)


def unpack_counts(text: str) -> list[int]:
    """Undoes `pack_counts`."""
    return [ord(character) - _FIRST_COUNT for character in text]


def _packed(documents: Sequence[dict[str, float]]) -> dict[str, str]:
    return {
        "hits": pack_counts(scores["recall@m"] * scores["gold"] for scores in documents),
        "predicted": pack_counts(scores["predicted"] for scores in documents),
        "gold": pack_counts(scores["gold"] for scores in documents),
    }


def _set_result(model: "kpgan_jax.Model", name: str, documents: Sequence[Document]) -> SetResult:
    def scored(top_k: int | None) -> ScoredSet:
        texts = [[phrase.text for phrase in result.keyphrases] for result in model.predict(documents, top_k)]
        return score_set(name, documents, texts, CHAN, None, top_k)

    def kept(scores: ScoredSet) -> dict[str, dict[str, float]]:
        report = build_report([[scores]], [], CHAN, 0)
        return {kind: {metric: round(report[kind][metric], 5) for metric in METRICS} for kind in KINDS}

    chosen = scored(None)
    return {
        "signature": chosen.signature,
        "chosen": kept(chosen),
        "ranked": kept(scored(RANKED)) if model.config.gives_ranking else None,
        **_packed(chosen.documents["present"]),
        "absent": _packed(chosen.documents["absent"]),
    }


def describe_set(documents: Sequence[Document]) -> dict[str, float]:
    """A test set's size, and its mean numbers of tokens and of present and absent keyphrases."""
    unanswered = score_set("", documents, [()] * len(documents), CHAN, None, None)
    report = build_report([[unanswered]], [], CHAN, 0)
    tokens = sum(len(document.tokens()) for document in documents) / report["documents"]
    gold = {"present": round(report["present"]["gold"], 3), "absent": round(report["absent"]["gold"], 3)}
    return {"documents": report["documents"], "tokens": round(tokens, 1), **gold}


def _commit() -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True).stdout.strip() or None


def _systems(run: Run, workdir: "Workdir", sets: Mapping[str, Sequence[Document]]) -> dict[str, object]:
    """The scores of each iteration N, and as "N alone" those of its generator without the rescorer."""
    best = workdir.best_iteration()
    systems: dict[str, object] = {}
    for number, checkpoint in workdir.iterations().items():
        stored = checkpoint.record
        validations = {True: stored.summary()}
        if stored.rescored and stored.generator:
            validations[False] = stored.generator.metrics
        for rescore, metrics in validations.items():
            system: dict[str, object] = {"validation": {key: round(value, 5) for key, value in metrics.items()}}
            if run.scored == "every" or (run.scored == "best" and number == best and rescore):
                model = kpgan_jax.load(workdir.path, number, rescore)
                system["sets"] = {name: _set_result(model, name, documents) for name, documents in sets.items()}
            systems[str(number) if rescore else f"{number} alone"] = system
    return systems


def write_result(run: Run, workdirs: Path, result: Path, commit: str | None) -> None:
    """Scores a trained run on the benchmarks, and writes the file `result`."""
    from kpgan_jax.storage.workdir import Workdir

    config = run.config(workdirs)
    spent = Clock(workdirs / run.label).read()
    workdir = Workdir(config.workdir)
    sets = {Path(name).name: list(kpgan_jax.read(name)) for name in run.tests}
    record = workdir.record()
    outcome = {
        "run": run.name,
        "seed": config.seed,
        "recipe": run.settings["recipe"],
        "after": run.after and run.after.name,
        "config": departures(config),
        "commit": commit or _commit(),
        **{key: record.get(key) for key in ("versions", "hardware", "operand_type", "vocabulary", "data")},
        "training_seconds": spent.seconds and round(spent.seconds),
        "training_cpu_seconds": spent.cpu_seconds and round(spent.cpu_seconds),
        "statistics": {name: describe_set(documents) for name, documents in sets.items()},
        "best": str(workdir.best_iteration()),
        "systems": _systems(run, workdir, sets),
    }
    result.parent.mkdir(parents=True, exist_ok=True)
    with write_whole(result) as file:
        print(json.dumps(outcome, ensure_ascii=False), file=file)
