"""A generator's F1 on the validation documents, by the scorer of `kpgan-eval`."""

from typing import Any

from kpgan_jax.config import Config
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.evaluation.scoring import Case, score
from kpgan_jax.generation import generate
from kpgan_jax.models.generator import Generator
from kpgan_jax.storage.workdir import CRITERION
from kpgan_jax.training.state import Metrics


def validation_f1(config: Config, generator: Generator, valid: Corpus, params: Any) -> Metrics:
    scores = score(
        Case(valid.source_tokens(row), valid.gold(row), [candidate.tokens for candidate in found])
        for row, found in enumerate(generate(generator, params, valid, config))
    )
    wanted = (("present", "f1@m"), ("present", "f1@5"), ("absent", "f1@m"), ("all", "predicted"))
    return {f"valid_{kind}_{name}": scores[kind][name] for kind, name in wanted}


def f1_badness(scores: Metrics) -> float:
    return -scores[CRITERION]
