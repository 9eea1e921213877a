"""Scores a data set: filters and splits each document's phrases, then averages."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from kpgan_jax.evaluation.metrics import Scores, harmonic_mean, list_scores
from kpgan_jax.evaluation.omissions import Omissions, PredictionReason
from kpgan_jax.evaluation.protocols import CHAN, Protocol
from kpgan_jax.text.phrases import Phrase, StemmedSource, has_only_words, is_valid
from kpgan_jax.text.stems import stem, stem_phrase

Kind = Literal["present", "absent", "all"]
KINDS: tuple[Kind, ...] = ("present", "absent", "all")


class Case(NamedTuple):
    """One document's tokens, its gold phrases and the predictions for it, best first."""

    source: Sequence[str]
    gold: Sequence[Phrase]
    predicted: Sequence[Phrase]
    is_raw: bool = False  # the predictions are text that was tokenised as gold is, rather than a decoder's tokens


def gold_looks_stemmed(cases: Iterable[Case]) -> bool:
    """Whether gold words are overwhelmingly the stems of source words ("databas"), not the words ("databases")."""
    as_stems = as_words = 0
    for case in cases:
        words, gold_words = set(case.source), {word for phrase in case.gold for word in phrase}
        as_stems += len((gold_words - words).intersection(map(stem, words)))
        as_words += sum(stem(word) != word for word in gold_words & words)
        if as_words > 100 + as_stems:
            break
    return as_stems >= 10 * (as_words + 1)


def _fault(phrase: Phrase, is_raw: bool) -> PredictionReason | None:
    if is_valid(phrase):
        return None
    if not has_only_words(phrase):
        return PredictionReason.CONTROL_TOKEN if phrase else PredictionReason.NO_WORDS
    # Raw gold keeps the marks of "N,N-dimethylformamide" and ".NET", so a raw prediction must be able to match it.
    return None if is_raw else PredictionReason.COMMA_OR_FULL_STOP


def _kept_stems(case: Case, protocol: Protocol, top_k: int | None, omissions: Omissions) -> list[str]:
    """The predictions that are scored. The others are counted in `omissions`."""
    leading = case.predicted[:top_k][: protocol.most_predictions]
    if len(leading) < len(case.predicted):
        omissions[PredictionReason.PAST_THE_CUT] += len(case.predicted) - len(leading)
    kept: dict[str, None] = {}
    for phrase in leading:
        if reason := _fault(phrase, case.is_raw):
            omissions[reason] += 1
        elif (stems := stem_phrase(phrase)) in kept:
            omissions[PredictionReason.REPEAT] += 1
        else:
            kept[stems] = None
    return list(kept)


def document_scores(
    case: Case, protocol: Protocol, gold_stemmed: bool, top_k: int | None, omissions: Omissions
) -> dict[str, Scores]:
    """One document's scores, by kind. The predictions that are left out are counted in `omissions`."""
    source = StemmedSource(case.source)
    predicted = _kept_stems(case, protocol, top_k, omissions)
    gold = [" ".join(phrase) if gold_stemmed else stem_phrase(phrase) for phrase in case.gold]
    if protocol.distinct_gold:
        gold = list(dict.fromkeys(gold))
    present = {phrase for phrase in (*predicted, *gold) if phrase in source}

    def scores_of(is_present: bool) -> Scores:
        ours, theirs = ([phrase for phrase in side if (phrase in present) == is_present] for side in (predicted, gold))
        return list_scores(ours, theirs, protocol)

    return {"present": scores_of(True), "absent": scores_of(False), "all": list_scores(predicted, gold, protocol)}


def average(documents: Sequence[Scores], protocol: Protocol) -> Scores:
    """The scores of a data set, from those of its documents."""
    columns = zip(*(scores.values() for scores in documents), strict=True)
    means = {name: sum(column) / len(documents) for name, column in zip(documents[0], columns, strict=True)}
    if protocol.f1_of_means:
        for cut in [name.removeprefix("f1") for name in means if name.startswith("f1@")]:
            means["f1" + cut] = harmonic_mean(means["precision" + cut], means["recall" + cut])
    return means


def score(cases: Iterable[Case], protocol: Protocol = CHAN, gold_stemmed: bool = False) -> dict[str, Scores]:
    """The scores of a data set, by kind."""
    omissions = Omissions()
    documents = [document_scores(case, protocol, gold_stemmed, None, omissions) for case in cases]
    return {kind: average([scores[kind] for scores in documents], protocol) for kind in KINDS}
