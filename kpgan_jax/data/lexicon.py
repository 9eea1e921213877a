"""What counting says about each source word: where and how often it occurs, and how often it is part of a keyphrase."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log, log1p

import numpy as np

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ragged
from kpgan_jax.text.stems import stem, stem_phrase

FEATURES = 20
# A stem or phrase maps to the number of training documents that hold it, and of those where it is in a keyphrase.
Counts = dict[str, Sequence[int]]


def _stems(corpus: Corpus, row: int) -> list[str]:
    return list(map(stem, corpus.spell(corpus.sources[row].tolist())))


def _gold(corpus: Corpus, row: int) -> tuple[set[str], set[str]]:
    phrases = set(map(stem_phrase, corpus.gold(row)))
    return phrases, {word for phrase in phrases for word in phrase.split()}


def _checksum(corpus: Corpus, row: int) -> int:
    text = " ".join(corpus.spell([*corpus.sources[row].tolist(), *corpus.targets[row].tolist()]))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest())


@dataclass(frozen=True)
class Lexicon:
    documents: Sequence[int]  # a checksum of each document that was counted, with its keyphrases
    stems: Counts
    phrases: Counts

    @cached_property
    def _prefixes(self) -> set[str]:
        return {phrase.rsplit(" ", cut)[0] for phrase in self.phrases for cut in range(phrase.count(" ") + 1)}

    def known_phrases(self, stems: Sequence[str]) -> Iterator[tuple[str, int, int]]:
        """Each run of stems that was a keyphrase in training, with its first and last position."""
        for start, phrase in enumerate(stems):
            end = start
            while phrase in self._prefixes:
                if phrase in self.phrases:
                    yield phrase, start, end
                if (end := end + 1) == len(stems):
                    break
                phrase += " " + stems[end]

    def _document_features(self, corpus: Corpus, row: int, own: bool) -> np.ndarray:
        stems, title_length = _stems(corpus, row), int(corpus.title_lengths[row])
        own_phrases, own_words = _gold(corpus, row) if own else ((), ())
        first = {word: position for position, word in reversed(list(enumerate(stems)))}
        by_stem = {}
        for word, count in Counter(stems).items():
            documents, labelled = self.stems.get(word, (0, 0))
            documents, labelled = documents - own, labelled - (word in own_words)
            rarity = 1 - log1p(documents) / log(len(self.documents) + 1)
            keyness = (labelled + 0.2) / (documents + 2)
            by_stem[word] = (
                first[word] < title_length,
                log1p(first[word]) / 5,
                log(count),
                rarity,
                keyness,
                documents == 0,
            )
        features = np.zeros((len(stems), FEATURES), np.float32)
        features[:, :6] = [by_stem[word] for word in stems]
        features[:title_length, 6] = 1
        features[list(first.values()), 7] = 1
        features[:, 8] = np.linspace(0, 1, len(stems))
        features[:, 9] = log(len(stems) / 150)
        for column, size in ((10, 2), (12, 3)):
            grams = list(zip(*(stems[shift:] for shift in range(size)), strict=False))
            repeats = np.log(list(map(Counter(grams).__getitem__, grams)))
            features[: len(grams), column] = features[size - 1 :, column + 1] = repeats
        for phrase, start, end in self.known_phrases(stems):
            documents, labelled = self.phrases[phrase]
            if labelled := labelled - (phrase in own_phrases):
                evidence = (labelled / (documents - own + 1), log1p(labelled) / 2)
                for position, column in ((start, 14),) if start == end else ((start, 16), (end, 18)):
                    features[position, column : column + 2] = np.maximum(
                        features[position, column : column + 2], evidence
                    )
        return features.astype(np.float16)

    def features(self, corpus: Corpus) -> Ragged:
        """A labelled document that was counted is left out of its own counts, which would give its labels away."""
        counted = set(self.documents) if corpus.targets.lengths.any() else set()
        rows = [self._document_features(corpus, row, _checksum(corpus, row) in counted) for row in range(len(corpus))]
        return Ragged(np.concatenate(rows), corpus.sources.lengths)


def count_lexicon(corpus: Corpus) -> Lexicon:
    gold = [_gold(corpus, row) for row in range(len(corpus))]
    finder = Lexicon((), {}, {phrase: () for phrases, _ in gold for phrase in phrases})
    words, key_words, phrases, key_phrases = (Counter[str]() for _ in range(4))
    for row, (gold_phrases, gold_words) in enumerate(gold):
        stems = _stems(corpus, row)
        found = {phrase for phrase, _, _ in finder.known_phrases(stems)}
        words.update(set(stems))
        key_words.update(gold_words.intersection(stems))
        phrases.update(found)
        key_phrases.update(found & gold_phrases)
    return Lexicon(
        sorted(_checksum(corpus, row) for row in range(len(corpus))),
        {word: [words[word], key_words[word]] for word in sorted(words)},
        {phrase: [phrases[phrase], key_phrases[phrase]] for phrase in sorted(key_phrases)},
    )
