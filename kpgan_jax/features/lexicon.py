"""What counting says about each source word: where and how often it occurs, and how often it is part of a keyphrase."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from math import log

import numpy as np

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints, Ragged
from kpgan_jax.data.stemmed import Stemmed
from kpgan_jax.text.stems import stem_phrase

FEATURES = 20
# A stem or phrase maps to the number of training documents that hold it, and of those where it is in a keyphrase.
Counts = dict[str, Sequence[int]]


def _checksum(corpus: Corpus, row: int) -> int:
    text = " ".join(corpus.spell([*corpus.sources[row].tolist(), *corpus.targets[row].tolist()]))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest())


def _gold(corpus: Corpus, is_counted: Sequence[bool]) -> tuple[list[set[str]], list[set[str]]]:
    """The stems of each counted document's keyphrases: word by word, and whole."""
    phrases = [set(map(stem_phrase, corpus.gold(row) if flag else ())) for row, flag in enumerate(is_counted)]
    return [{word for phrase in held for word in phrase.split()} for held in phrases], phrases


def _is_held(sets: Sequence[set[str]], rows: Ints, names: Sequence[str], ids: Ints) -> np.ndarray:
    """Whether each row's set holds the name with the matching id."""
    if not any(sets):
        return np.zeros(len(rows), bool)
    return np.array([names[index] in sets[row] for row, index in zip(rows.tolist(), ids.tolist(), strict=True)], bool)


def _look_up(counts: Counts, names: Sequence[str]) -> Ints:
    return np.array(list(map(counts.get, names, repeat((0, 0)))), np.int64).reshape(-1, 2)


def forget_counts(features: np.ndarray, is_forgotten: np.ndarray) -> None:
    """Gives these tokens the features of words that the lexicon lacks."""
    features[is_forgotten, 3:6] = 1, 0.1, 1
    features[is_forgotten, 14:] = 0


@dataclass(frozen=True)
class Lexicon:
    """How many training documents hold each stem and keyphrase, and in how many it is a keyphrase or part of one."""

    documents: Sequence[int]  # a checksum of each document that was counted, with its keyphrases
    stems: Counts
    phrases: Counts

    @cached_property
    def _prefixes(self) -> set[str]:
        return {phrase.rsplit(" ", cut)[0] for phrase in self.phrases for cut in range(phrase.count(" ") + 1)}

    def has_counted(self, corpus: Corpus) -> np.ndarray:
        """Whether each document was counted, with these very tokens and keyphrases."""
        return np.isin([_checksum(corpus, row) for row in range(len(corpus))], self.documents)

    def uncounted(self, corpus: Corpus) -> Corpus:
        """The documents that are new to it."""
        return corpus.take(np.flatnonzero(~self.has_counted(corpus)))

    def runs(self, text: Stemmed) -> Iterator[tuple[int, Ints, list[str], Ints]]:
        """By rising length, the runs of stems that begin a known keyphrase: their starts, and ids into their names."""
        length, starts, names, ids = 1, np.arange(len(text.ids)), text.names, text.ids
        while len(starts):
            kept = np.array(list(map(self._prefixes.__contains__, names)), bool)[ids]
            starts, ids = starts[kept], ids[kept]
            yield length, starts, names, ids
            kept = text.remaining[starts] > length
            pairs, ids = np.unique(ids[kept] * len(text.names) + text.ids[starts[kept] + length], return_inverse=True)
            heads, tails = (part.tolist() for part in np.divmod(pairs, len(text.names)))
            names = [f"{names[head]} {text.names[tail]}" for head, tail in zip(heads, tails, strict=True)]
            length, starts = length + 1, starts[kept]

    def _word_features(self, text: Stemmed, own: Ints, own_words: Sequence[set[str]], least: int) -> np.ndarray:
        """A row for each distinct stem of each document."""
        first = text.firsts
        rows, ids, position = text.rows[first], text.ids[first], text.positions[first]
        documents, labelled = _look_up(self.stems, text.names)[ids].T
        documents, labelled = documents - own[rows], labelled - _is_held(own_words, rows, text.names, ids)
        documents, labelled = (np.where(documents < least, 0, counts) for counts in (documents, labelled))
        columns = (
            text.in_title[first],
            np.log1p(position) / 5,
            np.log(np.bincount(text.types)),
            1 - np.log1p(documents) / log(len(self.documents) + 1),
            (labelled + 0.2) / (documents + 2),
            documents == 0,
        )
        return np.stack(columns, axis=1, dtype=np.float32)

    def _block_features(self, corpus: Corpus, is_counted: Sequence[bool], least: int) -> np.ndarray:
        text, own, (own_words, own_phrases) = corpus.stemmed, np.array(is_counted, int), _gold(corpus, is_counted)
        lengths = corpus.sources.lengths[text.rows]
        features = np.zeros((len(text.ids), FEATURES), np.float32)
        features[:, :6] = self._word_features(text, own, own_words, least)[text.types]
        features[:, 6] = text.in_title
        features[text.firsts, 7] = 1
        features[:, 8] = text.positions / np.maximum(lengths - 1, 1)
        features[:, 9] = np.log(lengths / 150)
        starts: Ints = np.arange(len(text.ids))
        grams = text.types
        for column, shift in ((10, 1), (12, 2)):
            fits = text.remaining[starts] > shift
            starts = starts[fits]
            grams = np.unique(grams[fits] * len(text.names) + text.ids[starts + shift], return_inverse=True)[1]
            features[starts, column] = features[starts + shift, column + 1] = np.log(np.bincount(grams))[grams]
        for length, starts, names, ids in self.runs(text):
            rows, (documents, labelled) = text.rows[starts], _look_up(self.phrases, names)[ids].T
            labelled = labelled - _is_held(own_phrases, rows, names, ids)
            known = labelled >= least
            starts, labelled, documents = starts[known], labelled[known], (documents - own[rows])[known]
            evidence = np.stack([labelled / (documents + 1), np.log1p(labelled) / 2], axis=1)
            for places, column in ((starts, 14),) if length == 1 else ((starts, 16), (starts + length - 1, 18)):
                features[places, column : column + 2] = np.maximum(features[places, column : column + 2], evidence)
        return features.astype(np.float16)

    def features(self, corpus: Corpus, least: int = 1) -> Ragged:
        """A labelled document that was counted is left out of its own counts, which would give its labels away.

        What is then counted fewer than `least` times is unknown, just as it would be for a new document.
        """
        counted = set(self.documents) if corpus.targets.lengths.any() else set()
        blocks = [
            self._block_features(
                block, [bool(counted) and _checksum(block, row) in counted for row in range(len(block))], least
            )
            for block in corpus.blocks()
        ]
        return Ragged(np.concatenate(blocks), corpus.sources.lengths)


def count_lexicon(corpus: Corpus, least: int = 1, base: Lexicon | None = None) -> Lexicon:
    """Keeps the stems of at least `least` documents, and the present keyphrases of as many. Adds to `base`."""
    base = base or Lexicon((), {}, {})
    golds = [_gold(block, [True] * len(block)) for block in corpus.blocks()]
    finder = Lexicon((), {}, base.phrases | {phrase: () for _, sets in golds for held in sets for phrase in held})
    words, key_words, phrases, key_phrases = (
        Counter({name: pair[side] for name, pair in counts.items()})
        for counts in (base.stems, base.phrases)
        for side in (0, 1)
    )

    def count(
        seen: Counter[str], keyed: Counter[str], gold: list[set[str]], rows: Ints, names: list[str], ids: Ints
    ) -> None:
        rows, ids = np.divmod(np.unique(rows * len(names) + ids), max(len(names), 1))
        seen.update(map(names.__getitem__, ids.tolist()))
        keyed.update(map(names.__getitem__, ids[_is_held(gold, rows, names, ids)].tolist()))

    for block, (gold_words, gold_phrases) in zip(corpus.blocks(), golds, strict=True):
        text = block.stemmed
        count(words, key_words, gold_words, text.rows, text.names, text.ids)
        for _, starts, names, ids in finder.runs(text):
            count(phrases, key_phrases, gold_phrases, text.rows[starts], names, ids)
    return Lexicon(
        sorted([*base.documents, *(_checksum(corpus, row) for row in range(len(corpus)))]),
        {word: [words[word], key_words[word]] for word in sorted(words) if words[word] >= least},
        {name: [phrases[name], key_phrases[name]] for name in sorted(key_phrases) if key_phrases[name] >= least},
    )
