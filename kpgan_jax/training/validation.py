"""A generator's F1 on the validation documents, by the scorer of `kpgan-eval`."""

from collections.abc import Sequence
from typing import Any

from kpgan_jax.config import Config
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.decoding.ranking import Candidate
from kpgan_jax.evaluation.metrics import harmonic_mean
from kpgan_jax.evaluation.scoring import Case, score
from kpgan_jax.generation import generate
from kpgan_jax.models.generator import Generator
from kpgan_jax.storage.workdir import CRITERION, CUT
from kpgan_jax.text.phrases import StemmedSource
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.training.state import Metrics

_CUTS = [hundredths / 100 for hundredths in range(2, 62, 2)]


def choose_cut(valid: Corpus, ranked: Sequence[Sequence[Candidate]]) -> float:
    """The least score worth keeping, by present F1@M smoothed over neighbouring cuts."""
    precisions, recalls = [0.0] * len(_CUTS), [0.0] * len(_CUTS)
    for row, found in enumerate(ranked):
        source = StemmedSource(valid.source_tokens(row))
        gold = {stems for stems in map(stem_phrase, valid.gold(row)) if stems in source}
        present = [candidate for candidate in found if candidate.stems in source]
        for index, cut in enumerate(_CUTS):
            hits = [candidate.stems in gold for candidate in present if candidate.score >= cut]
            precisions[index] += sum(hits) / max(len(hits), 1)
            recalls[index] += sum(hits) / max(len(gold), 1)
    f1 = [0.0, *map(harmonic_mean, precisions, recalls), 0.0]
    return _CUTS[max(range(len(_CUTS)), key=lambda index: sum(f1[index : index + 3]) + f1[index + 1])]


def score_candidates(valid: Corpus, candidates: Sequence[Sequence[Candidate]], ranked: bool) -> Metrics:
    """Ranked candidates are scored whole at 5, and at M after the best cut, which is returned with the scores."""

    def scores_above(cut: float) -> Any:
        return score(
            Case(valid.source_tokens(row), valid.gold(row), [item.tokens for item in found if item.score >= cut])
            for row, found in enumerate(candidates)
        )

    cut = {CUT: choose_cut(valid, candidates)} if ranked else {}
    whole = scores_above(0)
    chosen = scores_above(cut[CUT]) if ranked else whole
    return cut | {
        CRITERION: chosen["present"]["f1@m"],
        "valid_present_f1@5": whole["present"]["f1@5"],
        "valid_absent_f1@5": whole["absent"]["f1@5"],
        "valid_phrases": chosen["all"]["predicted"],
    }


def validation_f1(config: Config, generator: Generator, valid: Corpus, params: Any) -> Metrics:
    return score_candidates(valid, generate(generator, params, valid, config), config.decoding == "consensus")


def f1_badness(scores: Metrics) -> float:
    return -scores[CRITERION]
