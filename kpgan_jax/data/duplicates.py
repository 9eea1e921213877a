"""Chan's duplicate rule in linear time: equal titles, or content words with a Jaccard similarity of 0.7 or more.

MinHash bands propose pairs, and the exact similarity decides. No document is removed wrongly; a pair right at the
threshold is missed with probability (1 - 0.7^5)^48 = 0.00015, and a closer pair far less often.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints, Ragged
from kpgan_jax.text.stopwords import STOPWORDS
from kpgan_jax.text.tokens import CHAN, CONTROL_TOKENS, DIGIT

JACCARD_THRESHOLD = 0.7
_BANDS, _BAND_WIDTH = 48, 5
_CHUNK = 8192
# Six standard deviations below the share of hashes on which a pair at the threshold agrees.
_LEAST_AGREEMENT = 0.52


def _chans_word(word: str) -> str:
    """Empty for a mark that only one of the tokenisers keeps."""
    if word in (*CONTROL_TOKENS, DIGIT):
        return word
    return "" if word in ("'", "_", "<", ">") else "".join(CHAN(word))


def in_chans_words(corpus: Corpus) -> Corpus:
    """The sources as they are compared, so that raw text in any tokens matches its copy in a tokenised test set."""
    if corpus.tokeniser is CHAN:
        return corpus
    ids = {"": -1}
    new_ids = np.array([ids.setdefault(word, len(ids) - 1) for word in map(_chans_word, corpus.words)], np.int32)
    sources = Ragged(new_ids[corpus.sources.values], corpus.sources.lengths)
    is_dropped = sources.values < 0
    of_titles = np.flatnonzero(is_dropped & (sources.positions < corpus.title_lengths[sources.rows]))
    title_lengths = corpus.title_lengths - np.bincount(sources.rows[of_titles], minlength=len(corpus))
    return Corpus(list(ids)[1:], sources.keep(~is_dropped), title_lengths, corpus.targets)


def _content_words(corpus: Corpus) -> Ragged:
    """Each document's set of content words."""
    is_content = np.array([word not in STOPWORDS for word in corpus.words])
    sets = [np.zeros(0, np.int32)]
    lengths = [np.zeros(0, np.int64)]
    for first in range(0, len(corpus), _CHUNK):
        sources = corpus.sources.take(np.arange(first, min(first + _CHUNK, len(corpus))))
        # Each pair is one number, with the row in its upper half and the word's id in its lower half.
        pairs = np.repeat(np.arange(len(sources)) << 32, sources.lengths) | sources.values
        pairs = np.sort(pairs[is_content[sources.values]])
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        sets.append(pairs.astype(np.int32))
        lengths.append(np.bincount(pairs >> 32, minlength=len(sources)))
    return Ragged(np.concatenate(sets), np.concatenate(lengths))


def _min_hashes(sets: Ragged, words: int) -> NDArray[np.uint32]:
    hashes = np.random.default_rng(0).integers(2**32, size=(words, _BANDS * _BAND_WIDTH), dtype=np.uint32)
    signatures = np.zeros((len(sets), hashes.shape[1]), np.uint32)
    for row in np.flatnonzero(sets.lengths):
        hashes.take(sets[row], axis=0).min(axis=0, out=signatures[row])
    return signatures


def _bucket_pairs(keys: NDArray[np.uint64], rows: Ints, removed: NDArray[np.bool_]) -> Iterator[tuple[Ints, Ints]]:
    """Pairs each bucket's earliest row with its others, round by round, skipping rows removed meanwhile."""
    rows = rows[np.argsort(keys[rows], kind="stable")]
    while len(rows := rows[~removed[rows]]):
        leads = np.concatenate([[True], keys[rows[1:]] != keys[rows[:-1]]])
        buckets = np.cumsum(leads) - 1
        leaders = rows[leads][buckets[~leads]]
        rows = rows[~leads]
        for first in range(0, len(rows), _CHUNK):
            yield leaders[first : first + _CHUNK], rows[first : first + _CHUNK]


def _jaccard(first: Ints, second: Ints) -> float:
    shared = len(set(first.tolist()).intersection(second.tolist()))
    return shared / (len(first) + len(second) - shared)


def find_duplicates(corpus: Corpus, protected: int, originals: int | None = None) -> NDArray[np.bool_]:
    """Marks each document that duplicates an earlier one, or one of the first `originals` if that is given.

    The first `protected` are never marked.
    """
    originals = len(corpus) if originals is None else originals
    removed = np.zeros(len(corpus), bool)
    titles: dict[bytes, int] = {}
    for row in np.flatnonzero(corpus.title_lengths).tolist():
        title = corpus.sources[row][: corpus.title_lengths[row]]
        first = titles.setdefault(title.tobytes(), row)
        removed[row] = first < min(row, originals) and row >= protected
    sets = _content_words(corpus)
    signatures = _min_hashes(sets, len(corpus.words))
    multipliers = np.random.default_rng(1).integers(2**64, size=_BAND_WIDTH, dtype=np.uint64)
    for band in np.split(signatures, _BANDS, axis=1):
        for earlier, later in _bucket_pairs(band @ multipliers, np.flatnonzero(sets.lengths), removed):
            agreement = (signatures[earlier] == signatures[later]).mean(1)
            likely = (earlier < originals) & (later >= protected) & (agreement >= _LEAST_AGREEMENT)
            for original, copy in zip(earlier[likely], later[likely], strict=True):
                removed[copy] = _jaccard(sets[original], sets[copy]) >= JACCARD_THRESHOLD
    return removed
