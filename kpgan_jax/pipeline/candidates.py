"""From a document's generated lists to its keyphrases, distinct by stem and scored in 0..1."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kpgan_jax.data.corpus import Corpus, phrase_ranges
from kpgan_jax.decoding.phrases import Phrases
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.text.phrases import Phrase, is_valid
from kpgan_jax.text.stems import stem_phrase


class Candidate(NamedTuple):
    """A phrase that may be a keyphrase of a document."""

    tokens: Phrase
    stems: str
    score: float
    votes: float = 0.0  # its share of the neighbours' votes
    logit: float | None = None  # the rescorer's, if it read this one


Ranked = Sequence[Sequence[Candidate]]  # each document's candidates


def is_gold(corpus: Corpus, row: int, candidates: Sequence[Candidate]) -> list[bool]:
    """Whether each has the stems of one of the document's real keyphrases."""
    gold = set(map(stem_phrase, corpus.gold(row)))
    return [candidate.stems in gold for candidate in candidates]


def _list_candidates(corpus: Corpus, lists: Rollouts, index: int) -> Iterator[Candidate]:
    ids, log_probs = (values[index, : lists.lengths[index]].tolist() for values in (lists.spelled, lists.log_probs))
    for start, end in phrase_ranges(ids):
        if is_valid(tokens := corpus.spell(ids[start:end])):
            yield Candidate(tokens, stem_phrase(tokens), min(math.exp(sum(log_probs[start:end])), 1.0))


def in_output_order(corpus: Corpus, lists: Rollouts, count: int) -> list[Candidate]:
    """The phrases of the first `count` lists. A score is the probability of the phrase's words where it first stood."""
    found: dict[str, Candidate] = {}
    for index in range(count):
        for candidate in _list_candidates(corpus, lists, index):
            found.setdefault(candidate.stems, candidate)
    return list(found.values())


def by_consensus(corpus: Corpus, lists: Rollouts) -> list[Candidate]:
    """The phrases of all lists, ranked and scored by the share of lists that hold them."""
    votes, spellings = Counter[str](), dict[str, Candidate]()
    for index in range(len(lists.lengths)):
        held = {candidate.stems: candidate for candidate in _list_candidates(corpus, lists, index)}
        votes.update(held.keys())
        spellings.update({stems: held[stems] for stems in held.keys() - spellings.keys()})
    return [spellings[stems]._replace(score=count / len(lists.lengths)) for stems, count in votes.most_common()]


def by_probability(corpus: Corpus, phrases: Phrases) -> list[Candidate]:
    """One2One's phrases, each with the summed probability of its spellings and in the likeliest of them."""
    totals, spellings = dict[str, float](), dict[str, Phrase]()
    for log_prob, ids in sorted(zip(phrases.log_probs.tolist(), phrases.ids.tolist(), strict=True), reverse=True):
        if log_prob > -math.inf and is_valid(tokens := corpus.spell(filter(None, ids))):
            spellings.setdefault(stems := stem_phrase(tokens), tokens)
            totals[stems] = totals.get(stems, 0) + math.exp(log_prob)
    return [Candidate(spellings[stems], stems, totals[stems]) for stems in sorted(totals, key=lambda key: -totals[key])]


def merge_windows(windows: Iterable[Sequence[Candidate]]) -> list[Candidate]:
    """Ranks by the root mean square of the windows' scores, so that one window counts and many count more."""
    squares, spellings, count = dict[str, float](), dict[str, Phrase](), 0
    for found in windows:
        count += 1
        for item in found:
            spellings.setdefault(item.stems, item.tokens)
            squares[item.stems] = squares.get(item.stems, 0) + item.score**2
    ranked = sorted(squares, key=lambda stems: -squares[stems])
    return [Candidate(spellings[stems], stems, math.sqrt(squares[stems] / count)) for stems in ranked]
