"""One run of a study: trains it, scores it on the benchmarks, and writes everything that the tables need."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import kpgan_jax
from experiments.clock import Clock
from kpgan_jax.api import fit
from kpgan_jax.config import Config
from kpgan_jax.config.flat import LOCATIONS
from kpgan_jax.data.documents import Document
from kpgan_jax.errors import KpganError
from kpgan_jax.evaluation.protocols import CHAN
from kpgan_jax.evaluation.report import ScoredSet, build_report, score_set
from kpgan_jax.evaluation.scoring import KINDS
from kpgan_jax.recipes import PUBLISHED
from kpgan_jax.runtime.files import write_whole
from kpgan_jax.runtime.tuning import tune_process

RANKED = 50
SCORED = ("every", "best", "none")
METRICS = ("f1@5", "f1@m", "map@5", "ndcg@5", "alpha_ndcg@5", "count_mae", "predicted")
_FIRST_COUNT = ord("0")


class Run(NamedTuple):
    """One row of a study, with one seed."""

    name: str
    settings: dict[str, Any]  # a recipe's name, and what overrides it
    tests: list[str]
    scored: str  # which iterations meet the benchmarks: one of SCORED
    after: "Run | None" = None  # the run whose model this one starts from

    @property
    def label(self) -> str:
        return f"{self.name}-seed{self.settings['seed']}"

    def config(self, workdirs: Path) -> Config:
        settings: dict[str, Any] = self.settings | {"workdir": workdirs / self.label, "test": ",".join(self.tests)}
        if self.after:
            settings["init_from"] = workdirs / self.after.label
        return kpgan_jax.recipe(settings.pop("recipe"), **settings)


def result_path(results: Path, run: Run) -> Path:
    """Where a run's result is kept."""
    return results / "runs" / f"{run.label}.json"


def pack_counts(counts: Iterator[float]) -> str:
    """A character per document, which keeps a result small enough to commit."""
    return "".join(chr(_FIRST_COUNT + round(count)) for count in counts)


def unpack_counts(text: str) -> list[int]:
    return [ord(character) - _FIRST_COUNT for character in text]


def _packed(documents: Sequence[dict[str, float]]) -> dict[str, str]:
    return {
        "hits": pack_counts(scores["recall@m"] * scores["gold"] for scores in documents),
        "predicted": pack_counts(scores["predicted"] for scores in documents),
        "gold": pack_counts(scores["gold"] for scores in documents),
    }


def _set_result(model: "kpgan_jax.Model", name: str, documents: Sequence[Document]) -> dict[str, Any]:
    def scored(top_k: int | None) -> ScoredSet:
        texts = [[phrase.text for phrase in result.keyphrases] for result in model.predict(documents, top_k)]
        return score_set(name, documents, texts, CHAN, None, top_k)

    def kept(scores: ScoredSet) -> dict[str, Any]:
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
    report = build_report([[score_set("", documents, [()] * len(documents), CHAN, None, None)]], [], CHAN, 0)
    tokens = sum(len(document.tokens()) for document in documents) / report["documents"]
    gold = {"present": round(report["present"]["gold"], 3), "absent": round(report["absent"]["gold"], 3)}
    return {"documents": report["documents"], "tokens": round(tokens, 1), **gold}


def _commit() -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True).stdout.strip() or None


def departures(config: Config) -> dict[str, Any]:
    """From the published catSeq. Where files lay says nothing that their fingerprint does not."""
    ignored = (*LOCATIONS, "init_from")
    differing = {key: value for key, value in config.settings().items() if value != getattr(PUBLISHED, key)}
    return {key: value for key, value in differing.items() if key not in ignored}


def require_same(run: Run, result: Path) -> None:
    """A finished run is skipped, so its result must not pass for that of other settings."""
    ours, theirs = departures(run.config(Path())), json.loads(result.read_bytes())["config"]
    if differing := sorted(key for key in ours | theirs if ours.get(key) != theirs.get(key)):
        raise KpganError(f"{result}: has other values of {', '.join(differing)}; delete it, or name new --results")


def train_run(run: Run, workdirs: Path) -> None:
    """Starts or resumes the run's training, and keeps its time."""
    tune_process()  # before the clock's thread gets a heap of its own, which would give memory back at every step
    with Clock(workdirs / run.label).running():
        fit(run.config(workdirs))


def write_result(run: Run, workdirs: Path, result: Path, commit: str | None) -> None:
    """Scores a trained run on the benchmarks."""
    from kpgan_jax.storage.workdir import Workdir

    config, spent = run.config(workdirs), Clock(workdirs / run.label).read()
    workdir, sets = Workdir(config.workdir), {Path(name).name: list(kpgan_jax.read(name)) for name in run.tests}
    best, systems = workdir.best_iteration(), {}
    for number, checkpoint in workdir.iterations().items():
        stored = checkpoint.record
        validations = {True: stored.summary()}
        if stored.rescored and stored.generator:
            validations[False] = stored.generator.metrics
        for rescore, metrics in validations.items():
            system: dict[str, Any] = {"validation": {key: round(value, 5) for key, value in metrics.items()}}
            if run.scored == "every" or (run.scored == "best" and number == best and rescore):
                model = kpgan_jax.load(workdir.path, number, rescore)
                system["sets"] = {name: _set_result(model, name, documents) for name, documents in sets.items()}
            systems[f"{number}{'' if rescore else ' alone'}"] = system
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
        "best": str(best),
        "systems": systems,
    }
    result.parent.mkdir(parents=True, exist_ok=True)
    with write_whole(result) as file:
        print(json.dumps(outcome, ensure_ascii=False), file=file)
