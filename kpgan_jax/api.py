"""The Python interface. JAX is imported only by the calls that need it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kpgan_jax.config import Config
from kpgan_jax.data.locations import locate
from kpgan_jax.data.readers import read_documents
from kpgan_jax.errors import KpganError, require_at_least, require_choice
from kpgan_jax.evaluation.predictions import read_predictions
from kpgan_jax.evaluation.protocols import PROTOCOLS
from kpgan_jax.evaluation.report import Report, build_report
from kpgan_jax.tuning import tune_process

if TYPE_CHECKING:
    from kpgan_jax.prediction import Model

Paths = str | Path | Sequence[str | Path]


def train(config: Config) -> "Model":
    """Trains in `config.workdir`, or resumes there, and returns the best iteration's model."""
    tune_process()
    from kpgan_jax.training import gan

    return load(gan.train(config).path)


def load(model: str | Path | None = None, iteration: int | None = None) -> "Model":
    """A workdir's best iteration on validation F1, or the one named."""
    if model is None or model == "bundled":
        raise KpganError("this release bundles no model: train one with kpgan-train and name its workdir as the model")
    tune_process()
    from kpgan_jax.prediction import load_model

    return load_model(model, iteration)


def _names(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]


def evaluate(
    data: Paths,
    model: "Model | str | Path | None" = None,
    *,
    iteration: int | None = None,
    predictions: Paths | None = None,
    protocol: str = "chan",
    gold_stemmed: bool | None = None,
    top_k: int | None = None,
    decoding: str | None = None,
) -> list[Report]:
    """One report per data set, for a model or for one prediction file per data set."""
    require_choice("protocol", protocol, PROTOCOLS)
    require_at_least("top_k", top_k, 1)
    names = _names(data)
    if predictions is not None and (model, iteration, decoding) != (None, None, None):
        raise KpganError("predictions cannot be combined with model, iteration or decoding")
    if predictions is not None and len(_names(predictions)) != len(names):
        raise KpganError(f"give one prediction file per data set; got {len(_names(predictions))} for {len(names)}")
    sets = [list(read_documents(locate(name, "test"))) for name in names]
    outputs: list[Sequence[Sequence[str]]] = []
    if predictions is not None:
        outputs += map(read_predictions, _names(predictions), sets)
    else:
        loaded = load(model, iteration) if isinstance(model, str | Path | None) else model
        for documents in sets:
            results = loaded.stream(documents, top_k, decoding)
            outputs.append([[phrase.text for phrase in result.keyphrases] for _, result in results])
    return [
        build_report(name, documents, output, PROTOCOLS[protocol], gold_stemmed, top_k)
        for name, documents, output in zip(names, sets, outputs, strict=True)
    ]
