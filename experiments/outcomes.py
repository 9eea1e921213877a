"""Reads a study's results, and sums them up over seeds."""

import json
from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from pathlib import Path

import numpy as np

from experiments.runs import departures
from experiments.scoring import Outcome, SetResult, unpack_counts
from kpgan_jax.config.flat import Settings
from kpgan_jax.evaluation.protocols import CHAN
from kpgan_jax.evaluation.significance import resample
from kpgan_jax.recipes import PUBLISHED, RECIPES

Outcomes = dict[str, list[Outcome]]  # by run, one for each seed that has finished

_DRAWS = 2000


def read_outcomes(folder: Path, names: Sequence[str]) -> Outcomes:
    """The results in a folder for the named runs, in that order. A run that has none is left out."""
    found = [json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))]
    by_run = {name: [outcome for outcome in found if outcome["run"] == name] for name in names}
    return {name: seeds for name, seeds in by_run.items() if seeds}


def overrides(outcome: Outcome) -> Settings:
    """The settings in which a run left its recipe, the seed apart."""
    ours = outcome["config"]
    theirs = departures(RECIPES[outcome["recipe"]])
    differing = [key for key in ours | theirs if key != "seed" and ours.get(key) != theirs.get(key)]
    return {key: ours.get(key, getattr(PUBLISHED, key)) for key in differing}


def sets_of(outcome: Outcome, system: str = "best") -> dict[str, SetResult]:
    """A system's results by test set. Empty if it did not meet the benchmarks."""
    name = outcome["best"] if system == "best" else system
    return outcome["systems"].get(name, {}).get("sets", {})


def benchmarked(outcomes: Outcomes) -> Outcomes:
    """The runs that were scored on the test sets."""
    return {name: seeds for name, seeds in outcomes.items() if sets_of(seeds[0])}


def scores(seeds: Sequence[Outcome], kind: str, metric: str, system: str = "best") -> np.ndarray:
    """[seeds, sets] x 100. Scores at 5 are those of the long ranking, for a system that has one."""

    def of_set(result: SetResult) -> float:
        is_ranked = metric.endswith("@5") and result["ranked"]
        return 100 * result["ranked" if is_ranked else "chosen"][kind][metric]

    return np.array([list(map(of_set, sets.values())) for outcome in seeds if (sets := sets_of(outcome, system))])


def _counts(result: SetResult, kind: str) -> tuple[tuple[str, ...], ...]:
    """The packed hits, predictions and gold phrases of each kind that `kind` covers."""
    parts = [] if kind == "absent" else [result]
    if kind != "present":
        parts.append(result["absent"])
    return tuple(map(itemgetter("hits", "predicted", "gold"), parts))


@cache  # every iteration is compared with the same iteration 0
def _resampled_f1(seed: int, parts: tuple[tuple[str, ...], ...]) -> np.ndarray:
    counts = np.sum([list(map(unpack_counts, packed)) for packed in parts], axis=0).T.tolist()
    documents = [
        {"precision@m": hits / (ours or 1), "recall@m": hits / (gold or 1), "f1@m": 0.0} for hits, ours, gold in counts
    ]
    return resample(documents, CHAN, _DRAWS, seed)["f1@m"]


def resampled_mean_f1(seeds: Sequence[Outcome], system: str, kind: str) -> np.ndarray:
    """F1@M x 100, averaged over seeds and sets. Every seed and system meets the same resampled documents."""
    results = [enumerate(sets_of(outcome, system).values()) for outcome in seeds]
    draws = [_resampled_f1(index, _counts(result, kind)) for sets in results for index, result in sets]
    return 100 * np.mean(draws, axis=0)


def counts_absent(outcome: Outcome) -> bool:
    """Whether a result has the counts of absent phrases by document, which paired tests on them need."""
    return any("absent" in result for result in sets_of(outcome).values())


def is_shortened(outcome: Outcome) -> bool:
    """Whether a run has other limits than its recipe. One that starts from another's model needs no MLE of its own."""
    limits = {key for key in overrides(outcome) if key.endswith("_epochs")}
    if outcome.get("after"):
        limits.discard("mle_epochs")
    return bool(limits)
