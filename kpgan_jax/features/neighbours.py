"""A memory of the training documents, whose nearest ones vote for their own keyphrases as a new document's."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, repeat
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.text.phrases import Phrase, is_valid
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.text.tokens import EOS

_VOTERS = 100
_SHARPNESS = 1.3  # the power of a neighbour's similarity in its vote
_QUERY_TERMS = 48
_GROUPS = 1024
_WEIGHT_LEVELS = 63  # few, so that the stored weights compress


def _leading(matrix: csr_array, count: int) -> csr_array:
    """With only the `count` largest entries of each row."""
    bounds = matrix.indptr.tolist()
    places = [
        start
        + (matrix.data[start:end].argpartition(-count)[-count:] if end - start > count else np.arange(end - start))
        for start, end in zip(bounds, bounds[1:], strict=False)
    ]
    kept, ends = np.concatenate(places), np.cumsum([0, *map(len, places)])
    return csr_array((matrix.data[kept], matrix.indices[kept], ends), matrix.shape)


def _largest(values: np.ndarray, count: int) -> tuple[Ints, np.ndarray]:
    """The places and the values of the `count` largest that are above zero.

    At least `count` values reach the `count`-th largest of the groups' peaks, so only those need to be compared.
    """
    peaks = values[: len(values) // _GROUPS * _GROUPS].reshape(-1, _GROUPS).max(0, initial=0)
    least = np.partition(peaks, -count)[-count]
    places = np.flatnonzero(values >= least if least else values > 0)
    places = places[np.argsort(-values[places], kind="stable")[:count]]
    return places, values[places]


def _scaled(matrix: csr_array, totals: np.ndarray) -> csr_array:
    values = matrix.data / np.repeat(totals.clip(1e-9), np.diff(matrix.indptr))
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _profiles(corpus: Corpus, terms: dict[str, int], rarity: np.ndarray, size: int) -> csr_array:
    """Each document's `size` weightiest stems by TF-IDF, at unit length. The title counts twice."""
    text = corpus.stemmed
    columns = np.array(list(map(terms.get, text.names, repeat(-1))))[text.ids[text.firsts]]
    known, counts = columns >= 0, np.bincount(text.types, 1 + text.in_title)
    weights = ((1 + np.log(counts[known])) * rarity[columns[known]]).astype(np.float32)
    matrix = _leading(
        csr_array((weights, (text.rows[text.firsts][known], columns[known])), (len(corpus), len(terms))), size
    )
    return _scaled(matrix, np.sqrt(matrix.power(2).sum(1)))


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Each training document's weightiest stems by TF-IDF, and its keyphrases."""

    terms: Sequence[str]  # stems
    rarity: np.ndarray
    postings: csr_array  # [terms, documents]
    phrases: Sequence[str]  # tokens joined by spaces, one spelling for each run of stems
    labels: csr_array  # [documents, phrases]

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    @cached_property
    def _weights(self) -> csr_array:
        return self.postings.astype(np.float32)

    def votes(self, corpus: Corpus, count: int) -> csr_array:
        """[documents, phrases]: for each document, the `count` largest shares of its neighbours' votes."""
        profiles = _profiles(corpus, self._columns, self.rarity, _QUERY_TERMS)
        found = [
            _largest(self._weights[profiles.indices[start:end]].T @ profiles.data[start:end], _VOTERS)
            for start, end in pairwise(profiles.indptr.tolist())
        ]
        documents, similarities = zip(*found, strict=True)
        powers, counts = np.concatenate(similarities) ** _SHARPNESS, list(map(len, documents))
        voters = _rows(powers, np.concatenate(documents), counts, self.labels.shape[0])
        return _leading(_scaled(voters, voters.sum(1)) @ self.labels, count)

    def arrays(self) -> dict[str, np.ndarray]:
        """For storing. Documents are numbered by their gaps, which compress better."""
        return {
            "terms": np.frombuffer("\n".join(self.terms).encode(), np.uint8),
            "phrases": np.frombuffer("\n".join(self.phrases).encode(), np.uint8),
            "rarity": self.rarity,
            "weights": self.postings.data,
            "gaps": _byte_planes(np.diff(self.postings.indices, prepend=0)),
            "posting_counts": np.diff(self.postings.indptr),
            "labels": _byte_planes(self.labels.indices),
            "label_counts": np.diff(self.labels.indptr),
        }

    @classmethod
    def of_arrays(cls, stored: Mapping[str, np.ndarray]) -> Self:
        """From what `arrays` gave."""
        terms, phrases = (stored[name].tobytes().decode().splitlines() for name in ("terms", "phrases"))
        documents, labels = len(stored["label_counts"]), _integers(stored["labels"])
        postings = _rows(stored["weights"], _integers(stored["gaps"]).cumsum(), stored["posting_counts"], documents)
        labelled = _rows(np.ones(len(labels), np.float32), labels, stored["label_counts"], len(phrases))
        return cls(terms, stored["rarity"], postings, phrases, labelled)


def _byte_planes(values: Ints) -> np.ndarray:
    """All lowest bytes first, and so on, which compresses a third better."""
    return np.ascontiguousarray(values.astype("<i4").view(np.uint8).reshape(-1, 4).T)


def _integers(planes: np.ndarray) -> Ints:
    return np.ascontiguousarray(planes.T).view("<i4").ravel()


def _rows(values: np.ndarray, columns: Ints, counts: Ints | list[int], width: int) -> csr_array:
    ends = np.concatenate([[0], np.cumsum(counts)])
    matrix = csr_array((values, columns.astype(np.int32), ends.astype(np.int32)), (len(counts), width))
    matrix.check_format(full_check=True)  # SciPy's products trust their indices
    return matrix


def _widened(matrix: csr_array, height: int, width: int) -> csr_array:
    matrix = matrix.copy()
    matrix.resize((height, width))
    return matrix


def _labels(corpus: Corpus, known: Sequence[str], least: int) -> tuple[list[str], csr_array]:
    """The `known` phrases and the corpus's further ones, each in its commonest spelling; and who has which."""
    gold = [
        {stem_phrase(phrase): phrase for phrase in filter(is_valid, corpus.gold(row))} for row in range(len(corpus))
    ]
    spellings = defaultdict[str, Counter[Phrase]](Counter)
    for stems, phrase in (item for labels in gold for item in labels.items()):
        spellings[stems][phrase] += 1
    phrases = {stem_phrase(phrase.split()): phrase for phrase in known}
    for stems in sorted(stems for stems in spellings if spellings[stems].total() >= least):
        phrases.setdefault(stems, " ".join(spellings[stems].most_common(1)[0][0]))
    columns = {stems: column for column, stems in enumerate(phrases)}
    labels = [[columns[stems] for stems in held if stems in columns] for held in gold]
    flat = np.array([column for row in labels for column in row], np.int32)
    return list(phrases.values()), _rows(np.ones(len(flat), np.float32), flat, list(map(len, labels)), len(phrases))


def remember(corpus: Corpus, size: int, least: int, base: Neighbours | None = None) -> Neighbours:
    """Keeps `size` stems of each document, and the keyphrases of at least `least` documents. Adds to `base`."""
    base = base or Neighbours([], np.zeros(0, np.float16), csr_array((0, 0), dtype=np.uint8), [], csr_array((0, 0)))
    if not len(corpus):
        return base
    held, remembered = Counter[str](), base.labels.shape[0]
    for block in corpus.blocks():
        text = block.stemmed
        held.update(map(text.names.__getitem__, text.ids[text.firsts].tolist()))
    added = sorted({term for term in held if held[term] >= least}.difference(base.terms, [EOS]))
    rarity = np.log((remembered + len(corpus) + 1) / np.array([held[term] for term in added]))
    terms, rarity = [*base.terms, *added], np.concatenate([base.rarity, rarity], dtype=np.float16)
    columns = {term: column for column, term in enumerate(terms)}
    postings = vstack([_profiles(block, columns, rarity, size) for block in corpus.blocks()]).T.tocsr()
    postings.data = np.ceil(postings.data * _WEIGHT_LEVELS).astype(np.uint8)
    postings = hstack([_widened(base.postings, len(terms), remembered), postings], "csr")
    phrases, labels = _labels(corpus, base.phrases, least)
    labels = vstack([_widened(base.labels, remembered, len(phrases)), labels], "csr", np.float32)
    return Neighbours(terms, rarity, postings, phrases, labels)
