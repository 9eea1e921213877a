"""The steps of `kpgan_jax.evaluate`: check, read, predict, score and report."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kpgan_jax.config.requests import ListRequest
from kpgan_jax.config.sections import Columns
from kpgan_jax.errors import UsageError, require_at_least, require_choice
from kpgan_jax.evaluation.alignment import GoldSet
from kpgan_jax.evaluation.data_sets import GivenData, given_data, read_sets
from kpgan_jax.evaluation.per_document import per_document_path, write_per_document
from kpgan_jax.evaluation.protocols import PROTOCOLS
from kpgan_jax.evaluation.report import Report, ScoredSet, build_report, require_scorable, score_set
from kpgan_jax.evaluation.runs import GivenRun, given_runs
from kpgan_jax.evaluation.systems import Load, NamedSystem, Run, predicted_runs, read_run
from kpgan_jax.locations.lookup import Location
from kpgan_jax.locations.outputs import require_output
from kpgan_jax.runtime.files import at_home

_SYSTEM, _BASELINE = "system", "baseline"
_PREDICTIONS_KEYWORDS = {_SYSTEM: "predictions", _BASELINE: "baseline_predictions"}
_DRAWS_WITH_A_BASELINE = 2000


def _systems(system: NamedSystem, baseline: NamedSystem) -> dict[str, NamedSystem]:
    """The system, and the baseline if there is one. An iteration alone names another one of the system's workdir."""
    system.require_consistent("model", "predictions")
    baseline.require_consistent("baseline", "baseline_predictions")
    if baseline.model is None and baseline.iteration is not None:
        if not isinstance(system.model, str | Path):
            raise UsageError("baseline_iteration needs a workdir, as baseline or as model")
        baseline = replace(baseline, model=system.model)
    if baseline.model is None and baseline.predictions is None:
        return {_SYSTEM: system}
    return {_SYSTEM: system, _BASELINE: baseline}


def _journals(systems: Iterable[NamedSystem]) -> Iterator[Location]:
    """The one file of a workdir that per-document scores could take the place of."""
    for system in systems:
        if isinstance(system.model, str | Path) and (path := at_home(system.model) / "metrics.jsonl").is_file():
            yield Location(str(path), str(path))


@dataclass(frozen=True, kw_only=True)
class Evaluator:
    """How to evaluate. The fields are the keywords of `kpgan_jax.evaluate`."""

    prediction_separator: str | None
    protocol: str
    gold_stemmed: bool | None
    request: ListRequest
    bootstrap: int | None
    mean: bool
    per_document: str | Path | None
    columns: Columns

    def __post_init__(self) -> None:
        require_choice("protocol", self.protocol, PROTOCOLS)
        require_at_least("bootstrap", self.bootstrap, 100)

    def evaluate(self, data: object, system: NamedSystem, baseline: NamedSystem, load: Load) -> list[Report]:
        """Everything that can be refused is refused before a model is loaded."""
        output = None if self.per_document is None else per_document_path(self.per_document)
        systems, sources = _systems(system, baseline), given_data(data, self.columns)
        given = self._given_runs(systems, sources)
        sets = read_sets(sources, self.columns)
        for gold in sets:
            require_scorable(gold.name, gold.documents, PROTOCOLS[self.protocol])
        runs = {role: self._read(of_sets, sets) for role, of_sets in given.items()}
        if output:
            files = [file for gold in sets for file in gold.files]
            files += [file for of_sets in runs.values() for of_set in of_sets for run in of_set for file in run.files]
            require_output("per_document", output, [*files, *_journals(systems.values())])

        scored = {}
        for role, named in systems.items():
            of_sets = runs.get(role) or predicted_runs(named, sets, load, self.request)
            scored[role] = [self._score(gold, of_set) for gold, of_set in zip(sets, of_sets, strict=True)]
        if output:
            write_per_document(output, scored)
        return self._reports(scored[_SYSTEM], scored.get(_BASELINE, []))

    def _given_runs(self, systems: Mapping[str, NamedSystem], data: GivenData) -> dict[str, list[list[GivenRun]]]:
        """By data set, for each system that is given as its predictions."""
        given = {
            role: given_runs(_PREDICTIONS_KEYWORDS[role], system.predictions, data)
            for role, system in systems.items()
            if system.predictions is not None
        }
        for name in ("decoding", "absent", "min_score"):
            if _SYSTEM in given and getattr(self.request, name) not in (None, ""):
                raise UsageError(f"predictions cannot be combined with {name}")
        if self.prediction_separator is not None and not given:
            raise UsageError("prediction_separator needs predictions or baseline_predictions")
        for role, of_sets in given.items():
            if self.mean and len(set(map(len, of_sets))) > 1:
                raise UsageError(f"{_PREDICTIONS_KEYWORDS[role]}: mean needs the same number of runs for each data set")
        return given

    def _read(self, given: Sequence[Sequence[GivenRun]], sets: Sequence[GoldSet]) -> list[list[Run]]:
        return [
            [read_run(run, gold, self.prediction_separator) for run in of_set]
            for of_set, gold in zip(given, sets, strict=True)
        ]

    def _score(self, gold: GoldSet, runs: Sequence[Run]) -> list[ScoredSet]:
        cut = self.request.wanted if self.request.top_k else None
        options = PROTOCOLS[self.protocol], self.gold_stemmed, cut, gold.unreadable
        return [score_set(gold.name, gold.documents, run.phrases, *options, run=run.name) for run in runs]

    def _reports(self, ours: Sequence[Sequence[ScoredSet]], theirs: Sequence[Sequence[ScoredSet]]) -> list[Report]:
        groups: list[slice] = [slice(index, index + 1) for index in range(len(ours))]
        if self.mean and len(ours) > 1:
            groups.append(slice(None))
        draws = self.bootstrap or (_DRAWS_WITH_A_BASELINE if theirs else 0)
        return [build_report(ours[group], theirs[group], PROTOCOLS[self.protocol], draws) for group in groups]
