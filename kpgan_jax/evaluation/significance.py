"""Confidence intervals and paired tests, by resampling documents (Koehn 2004)."""

from collections.abc import Sequence

import numpy as np

from kpgan_jax.evaluation.metrics import Scores
from kpgan_jax.evaluation.protocols import Protocol

TESTED = ("f1@5", "f1@m", "map@5", "ndcg@5", "alpha_ndcg@5")
_DRAWS_AT_ONCE = 100


def resample(documents: Sequence[Scores], protocol: Protocol, draws: int, seed: int) -> dict[str, np.ndarray]:
    """Each tested score on `draws` resampled sets. Systems given one seed meet the same sets, which pairs them."""
    random, size, names = np.random.default_rng(seed), len(documents), list(documents[0])
    table = np.array([list(scores.values()) for scores in documents])
    blocks = [min(_DRAWS_AT_ONCE, draws - done) for done in range(0, draws, _DRAWS_AT_ONCE)]
    sums = [random.multinomial(size, np.full(size, 1 / size), block) @ table for block in blocks]
    means = dict(zip(names, np.concatenate(sums).T / size, strict=True))
    f1_of_means = [name for name in names if name.startswith("f1@")] if protocol.f1_of_means else []
    for name in f1_of_means:
        precision, recall = means[name.replace("f1", "precision")], means[name.replace("f1", "recall")]
        means[name] = 2 * precision * recall / (precision + recall).clip(1e-12)
    return {name: means[name] for name in TESTED if name in means}


def run_errors(runs: Sequence[Scores], draws: int, seed: int) -> dict[str, np.ndarray]:
    """How far each tested score's mean over several runs may lie from its mean over all seeds, `draws` times.

    This is the standard error times Student's t. Resampling the runs themselves would understate it when they are few.
    """
    t = np.random.default_rng((seed, len(runs))).standard_t(len(runs) - 1, draws)
    return {name: t * np.std([run[name] for run in runs], ddof=1) / np.sqrt(len(runs)) for name in TESTED}


def interval(scores: np.ndarray) -> list[float]:
    """The central 95%."""
    return np.quantile(scores, [0.025, 0.975]).tolist()


def p_value(differences: np.ndarray) -> float:
    """Two-sided: twice the share of resampled differences that are zero or have the rarer sign. It is never zero."""
    rarer = min((differences <= 0).sum(), (differences >= 0).sum())
    return min(2 * (int(rarer) + 1) / (len(differences) + 1), 1.0)
