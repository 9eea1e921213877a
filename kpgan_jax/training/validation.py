"""A generator's F1 on the validation documents, by the scorer of `kpgan-eval`."""

from collections.abc import Iterable

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.evaluation.metrics import Scores
from kpgan_jax.evaluation.scoring import Case, score
from kpgan_jax.pipeline.calibration import Weights, rerank
from kpgan_jax.pipeline.candidates import Candidate
from kpgan_jax.pipeline.selection import rankings
from kpgan_jax.pipeline.stages import Pipeline
from kpgan_jax.runtime.arrays import Metrics
from kpgan_jax.storage.iterations import CRITERION, Validation


def _scores(valid: Corpus, ranked: Iterable[Iterable[Candidate]]) -> dict[str, Scores]:
    return score(
        Case(valid.source_tokens(row), valid.gold(row), [item.tokens for item in found])
        for row, found in enumerate(ranked)
    )


def _metrics(of_ranking: dict[str, Scores], of_selection: dict[str, Scores]) -> Metrics:
    return {
        CRITERION: of_selection["present"]["f1@m"],
        "valid_present_f1@5": of_ranking["present"]["f1@5"],
        "valid_absent_f1@5": of_ranking["absent"]["f1@5"],
        "valid_phrases": of_selection["all"]["predicted"],
    }


def validate_f1(pipeline: Pipeline, valid: Corpus, inherited: Weights | None = None) -> Validation:
    """F1@M of the selected phrases and F1@5 of all. Where decoding gives a ranking, its calibration is fitted first."""
    if not pipeline.settings.gives_ranking:
        scores = _scores(valid, pipeline.generate(valid))
        return Validation(_metrics(scores, scores))
    fit = pipeline.fit(valid, inherited)
    ranked = rerank(fit.evidence, fit.weights)
    selected = (map(ranking.candidate, pipeline.select(ranking)) for ranking in rankings(ranked))
    return Validation(_metrics(_scores(valid, ranked), _scores(valid, selected)), fit.weights)


def f1_badness(metrics: Metrics) -> float:
    """Less for a better generator."""
    return -metrics[CRITERION]
