"""A data set's scores, with the signature that says how they were computed."""

from collections.abc import Callable, Iterable, Sequence
from itertools import tee
from statistics import fmean, stdev
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict

from kpgan_jax.data.documents import Document
from kpgan_jax.errors import KpganError
from kpgan_jax.evaluation.cases import make_case
from kpgan_jax.evaluation.metrics import Scores
from kpgan_jax.evaluation.omissions import Omissions, PredictionReason, RecordReason, counts_by_key
from kpgan_jax.evaluation.protocols import Protocol
from kpgan_jax.evaluation.scoring import KINDS, Case, average, document_scores, gold_looks_stemmed

# NumPy would double the time of a small job, so the functions that resample import it.
if TYPE_CHECKING:
    import numpy as np


class Comparison(TypedDict):
    """One score of the baseline, and how the system differs from it."""

    score: float
    difference: float  # the system's less the baseline's
    interval: list[float]  # the central 95% of the difference
    p: float  # two-sided


class Report(TypedDict):
    """What `kpgan_jax.evaluate` gives for one data set: a plain dict, in JSON's types.

    `present`, `absent` and `all` hold each score by its name, such as `f1@m`. The optional tables are by those three
    kinds and then by score.
    """

    data: str
    documents: int  # that were scored
    left_out: dict[str, dict[str, int]]
    signature: str
    present: Scores
    absent: Scores
    all: Scores
    runs: NotRequired[int]  # if there are several; the scores are then their means
    std: NotRequired[dict[str, Scores]]  # the sample standard deviation over the runs
    baseline_runs: NotRequired[int]
    baseline_std: NotRequired[dict[str, Scores]]
    bootstrap: NotRequired[int]  # the number of resampled sets
    intervals: NotRequired[dict[str, dict[str, list[float]]]]
    baseline: NotRequired[dict[str, dict[str, Comparison]]]


class ScoredSet(NamedTuple):
    """One run's scores on each document of one data set."""

    name: str
    signature: str
    documents: dict[str, list[Scores]]  # by kind
    omissions: Omissions
    ids: list[object]  # of those documents
    run: str


ScoredSystem = Sequence[Sequence[ScoredSet]]  # by data set, and then by run


def require_scorable(name: str, documents: Sequence[Document], protocol: Protocol) -> None:
    """Refuses a data set that cannot be scored, which is best known before a model has read it."""
    if not documents:
        raise KpganError(f"{name}: no documents to score")
    if not any(document.keyphrases for document in documents):
        raise KpganError(
            f"{name}: no record has keyphrases, which scoring needs; name their field with keyphrase_column"
        )
    if protocol.tokens == "terms" and any(document.pretokenised for document in documents):
        raise KpganError(f"{name}: protocol={protocol.name} needs raw text; tokenising has removed numbers and symbols")


def score_set(
    name: str,
    documents: Sequence[Document],
    predictions: Sequence[Sequence[str]],
    protocol: Protocol,
    gold_stemmed: bool | None,
    top_k: int | None,
    unreadable: int = 0,
    run: str = "",
) -> ScoredSet:
    """Scores one list of predictions per document. `unreadable` more records were skipped in reading."""
    pairs = zip(documents, predictions, strict=True)
    # Cases are made one at a time, since holding the tokens of every source is slow.
    cases: Iterable[tuple[object, Case]] = ((item.id, make_case(item, texts, protocol)) for item, texts in pairs)
    cases = ((identifier, case) for identifier, case in cases if case.gold)
    if gold_stemmed is None:
        cases, sample = tee(cases)
        gold_stemmed = gold_looks_stemmed(case for _, case in sample)
        del sample  # which would keep every later case alive
    omissions, ids, scored = Omissions(), [], []
    for identifier, case in cases:
        ids.append(identifier)
        scored.append(document_scores(case, protocol, gold_stemmed, top_k, omissions))
    if not scored:
        raise KpganError(f"{name}: no documents to score")
    omissions[RecordReason.NO_KEYPHRASES] = len(documents) - len(scored)
    omissions[RecordReason.UNREADABLE] = unreadable
    by_kind: dict[str, list[Scores]] = {kind: [scores[kind] for scores in scored] for kind in KINDS}
    return ScoredSet(name, protocol.signature(gold_stemmed, top_k), by_kind, omissions, ids, run)


def _left_out(system: ScoredSystem, baseline: ScoredSystem) -> dict[str, dict[str, int]]:
    """Records are counted once, and predictions over all runs."""
    records = sum((runs[0].omissions for runs in system), Omissions())
    counts = {"records": counts_by_key(records, RecordReason)}
    for key, side in (("predictions", system), ("baseline_predictions", baseline)):
        if side:
            omissions = sum((run.omissions for runs in side for run in runs), Omissions())
            counts[key] = counts_by_key(omissions, PredictionReason)
    return counts


class _Summary:
    """One system's scores on one data set, or their unweighted means over several."""

    def __init__(self, system: ScoredSystem, protocol: Protocol) -> None:
        self._system, self._protocol = system, protocol
        self.runs = len(system[0])
        self._by_run: dict[str, list[Scores]] = {
            kind: [self._of_run(kind, run) for run in range(self.runs)] for kind in KINDS
        }
        self.means = self._over_runs(fmean)

    def _of_run(self, kind: str, run: int) -> Scores:
        of_sets = [average(runs[run].documents[kind], self._protocol) for runs in self._system]
        return {name: fmean(scores[name] for scores in of_sets) for name in of_sets[0]}

    def _over_runs(self, statistic: Callable[[list[float]], float]) -> dict[str, Scores]:
        return {
            kind: {name: statistic([scores[name] for scores in runs]) for name in runs[0]}
            for kind, runs in self._by_run.items()
        }

    def deviations(self) -> dict[str, Scores]:
        """The sample standard deviation of each score over the runs, of which there must be several."""
        return self._over_runs(stdev)

    def resampled(self, kind: str, draws: int, seed_of_runs: int) -> "dict[str, np.ndarray]":
        """Each tested score's mean as it could be on other documents, and if there are several runs, with others.

        Every run of either system meets the same resampled documents.
        """
        import numpy as np

        from kpgan_jax.evaluation.significance import resample, run_errors

        parts = [
            resample(run.documents[kind], self._protocol, draws, seed)
            for seed, runs in enumerate(self._system)
            for run in runs
        ]
        means = {name: np.mean([part[name] for part in parts], axis=0) for name in parts[0]}
        if self.runs == 1:
            return means
        errors = run_errors(self._by_run[kind], draws, seed_of_runs)
        return {name: (scores + errors[name]).clip(0, 1) for name, scores in means.items()}


def _add_uncertainty(report: Report, ours: _Summary, theirs: _Summary | None, draws: int) -> None:
    from kpgan_jax.evaluation.significance import interval, p_value

    report["bootstrap"], report["intervals"] = draws, {}
    for kind in KINDS:
        own = ours.resampled(kind, draws, seed_of_runs=0)
        report["intervals"][kind] = {name: interval(scores) for name, scores in own.items()}
        if theirs is None:
            continue
        other = theirs.resampled(kind, draws, seed_of_runs=1)
        report.setdefault("baseline", {})[kind] = {
            name: Comparison(
                score=theirs.means[kind][name],
                difference=ours.means[kind][name] - theirs.means[kind][name],
                interval=interval(own[name] - other[name]),
                p=p_value(own[name] - other[name]),
            )
            for name in own
        }


def build_report(system: ScoredSystem, baseline: ScoredSystem, protocol: Protocol, draws: int) -> Report:
    """Of one data set, or of the unweighted mean of several. `baseline` may be empty, and `draws` 0."""
    ours = _Summary(system, protocol)
    theirs = _Summary(baseline, protocol) if baseline else None
    sets = [runs[0] for runs in system]
    report = Report(
        data=sets[0].name if len(sets) == 1 else "mean",
        documents=sum(len(scored.ids) for scored in sets),
        left_out=_left_out(system, baseline),
        signature=" ".join(dict.fromkeys(scored.signature for scored in sets)),
        present=ours.means["present"],
        absent=ours.means["absent"],
        all=ours.means["all"],
    )
    if ours.runs > 1:
        report["runs"], report["std"] = ours.runs, ours.deviations()
    if theirs and theirs.runs > 1:
        report["baseline_runs"], report["baseline_std"] = theirs.runs, theirs.deviations()
    if draws:
        _add_uncertainty(report, ours, theirs, draws)
    return report
