"""Reads a study's results, and sums them up over seeds."""

import json
from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from experiments.runs import departures, unpack_counts
from kpgan_jax.evaluation.protocols import CHAN
from kpgan_jax.evaluation.significance import resample
from kpgan_jax.recipes import PUBLISHED, RECIPES

Outcome = dict[str, Any]
Outcomes = dict[str, list[Outcome]]  # by run, one for each seed that has finished

_DRAWS = 2000


def read_outcomes(folder: Path, names: Sequence[str]) -> Outcomes:
    found = [json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))]
    return {name: seeds for name in names if (seeds := [outcome for outcome in found if outcome["run"] == name])}


def overrides(outcome: Outcome) -> dict[str, Any]:
    """The settings in which a run left its recipe, the seed apart."""
    ours, theirs = outcome["config"], departures(RECIPES[outcome["recipe"]])
    differing = [key for key in ours | theirs if key != "seed" and ours.get(key) != theirs.get(key)]
    return {key: ours.get(key, getattr(PUBLISHED, key)) for key in differing}


def sets_of(outcome: Outcome, system: str = "best") -> dict[str, Any]:
    return outcome["systems"].get(outcome["best"] if system == "best" else system, {}).get("sets", {})


def benchmarked(outcomes: Outcomes) -> Outcomes:
    return {name: seeds for name, seeds in outcomes.items() if sets_of(seeds[0])}


def scores(seeds: Sequence[Outcome], kind: str, metric: str, system: str = "best") -> np.ndarray:
    """[seeds, sets] x 100. Scores at 5 are those of the long ranking, for a system that has one."""

    def of_set(result: dict[str, Any]) -> float:
        return 100 * ((metric.endswith("@5") and result["ranked"]) or result["chosen"])[kind][metric]

    return np.array([list(map(of_set, sets.values())) for outcome in seeds if (sets := sets_of(outcome, system))])


def _counts(result: dict[str, Any], kind: str) -> tuple[tuple[str, ...], ...]:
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
    return bool(limits - {"mle_epochs"} if outcome.get("after") else limits)
