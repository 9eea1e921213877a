"""What is evaluated: a model that has yet to predict, or predictions that are given."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from kpgan_jax.config.requests import ListRequest
from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Prediction
from kpgan_jax.errors import KpganError, UsageError
from kpgan_jax.evaluation.alignment import GoldSet
from kpgan_jax.evaluation.in_memory import entries_in_memory
from kpgan_jax.evaluation.predictions import file_entries, lined_up_phrases
from kpgan_jax.evaluation.runs import GivenRun
from kpgan_jax.locations.lookup import Location, locate


@runtime_checkable
class Predictor(Protocol):
    """What `evaluate` needs of a `Model`, whose own class cannot be named without importing JAX."""

    def predict(
        self,
        texts_or_records: object,
        *,
        top_k: int | None,
        decoding: str | None,
        absent: int | None,
        min_score: float | None,
    ) -> list[Prediction]:
        """One result per input, in order."""


Load = Callable[[str | Path | None, int | None], Predictor]  # from a MODEL and an iteration


@dataclass(frozen=True)
class NamedSystem:
    """The system or its baseline, as the arguments name it."""

    model: Predictor | str | Path | None = None
    iteration: int | None = None
    predictions: object = None  # as the caller gave them, or None for a model

    def require_consistent(self, model_keyword: str, predictions_keyword: str) -> None:
        """Refuses what would be ignored."""
        if self.predictions is not None and (self.model is not None or self.iteration is not None):
            raise UsageError(f"{predictions_keyword} cannot be combined with that system's model or iteration")
        if self.iteration is not None and isinstance(self.model, Predictor):
            raise UsageError(
                f"{model_keyword} is loaded already, so its iteration cannot be chosen; give its workdir instead"
            )


class Run(NamedTuple):
    """One run's phrases for each document of one data set."""

    name: str
    phrases: Sequence[Sequence[str]]
    files: Sequence[Location] = ()  # that they were read from


def read_run(given: GivenRun, gold: GoldSet, separator: str | None) -> Run:
    """Lines a file's predictions, or those in memory, up with the documents."""
    if given.items is not None:
        entries = entries_in_memory(given.name, given.items, gold)
        return Run(given.name, lined_up_phrases(given.name, entries, gold, separator))
    try:
        files = locate(given.name, "test")
    except KpganError as error:
        if " " not in given.name and ";" not in given.name:
            raise
        raise KpganError(f"{error}. A string names a file; give each document's phrases as a list") from error
    entries = file_entries(given.name, files, len(gold.documents))
    return Run(given.name, lined_up_phrases(given.name, entries, gold, separator), files)


def _predict_labelled(model: Predictor, documents: Sequence[Document], request: ListRequest) -> list[Sequence[str]]:
    """A list per document. The model is spared those that will be left out."""
    rows = [row for row, document in enumerate(documents) if document.keyphrases]
    results = model.predict([documents[row] for row in rows], **asdict(request))
    texts: list[Sequence[str]] = [()] * len(documents)
    for row, result in zip(rows, results, strict=True):
        texts[row] = [phrase.text for phrase in result.keyphrases]
    return texts


def predicted_runs(system: NamedSystem, sets: Sequence[GoldSet], load: Load, request: ListRequest) -> list[list[Run]]:
    """A model's one run for each data set."""
    if isinstance(system.model, Predictor):
        model, name = system.model, "model"
    else:
        model, name = load(system.model, system.iteration), str(system.model or "bundled")
    return [[Run(name, _predict_labelled(model, gold.documents, request))] for gold in sets]
