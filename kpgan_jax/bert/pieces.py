"""BERT's input, `[CLS] document [SEP] p1 ; ... ; pn [SEP]`, in word pieces."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from kpgan_jax.data.batches import round_up
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.text.capitals import SourceCase
from kpgan_jax.text.phrases import Phrase

_WIDTH_STEP = 32


class BertInputs(NamedTuple):
    ids: Any  # [rows, width]
    mask: Any
    segments: Any


class PhraseInputs(NamedTuple):
    bert: BertInputs
    groups: Any  # [rows, phrases, groups, width]: the sets of pieces whose mean states stand for each phrase


class Passage(NamedTuple):
    """One input. Each part includes its markers."""

    document: tuple[int, ...]
    phrases: tuple[int, ...]

    @property
    def length(self) -> int:
        return len(self.document) + len(self.phrases)


class WordPieces:
    """Cuts documents and phrases into a BERT's pieces. If it is `cased`, they keep the document's capitals."""

    def __init__(self, tokeniser: Any, max_tokens: int, coarseness: int = 1, cased: bool = False) -> None:
        self._cased = cased
        self.max_tokens, self._width_step = max_tokens, _WIDTH_STEP * coarseness
        self._start, self._end, unknown = map(tokeniser.token_to_id, ("[CLS]", "[SEP]", "[UNK]"))
        self.of_word = lru_cache(1 << 18)(
            lambda word: tokeniser.encode(word, add_special_tokens=False).ids or [unknown]
        )

    def source(self, corpus: Corpus, row: int) -> Phrase:
        """A document's words as this BERT reads them."""
        return corpus.source_tokens(row, self._cased)

    def spell(self, source: Sequence[str], phrases: Sequence[Phrase]) -> Sequence[Phrase]:
        """Lower-case phrases as this BERT reads them after that `source`."""
        return list(map(SourceCase(source).spell, phrases)) if self._cased else phrases

    def _of_words(self, words: Iterable[str]) -> list[int]:
        return [piece for word in words for piece in self.of_word(word)]

    def passages(self, source: Sequence[str], lists: Sequence[Sequence[Phrase]]) -> list[Passage]:
        """One passage per list. The document is cut to fit the longest, so that its length gives no list away."""
        room = self.max_tokens - 3
        spelled = (self.spell(source, phrases) for phrases in lists)
        joined = [[word for phrase in phrases for word in (";", *phrase)][1:] for phrases in spelled]
        tails = [self._of_words(words)[:room] for words in joined]
        document = self._of_words(source)[: room - max(map(len, tails))]
        return [Passage((self._start, *document, self._end), (*tail, self._end)) for tail in tails]

    def alone(self, source: Sequence[str]) -> Passage:
        return Passage((self._start, *self._of_words(source)[: self.max_tokens - 2], self._end), ())

    def windows(self, source: Sequence[str]) -> Iterator[tuple[int, Passage, Ints]]:
        """A whole document in passages that fit: each with its first word's index and its words' numbers of pieces."""
        room, first = self.max_tokens - 2, 0
        words = [self.of_word(word)[:room] for word in source]
        sizes = np.array([len(word) for word in words])
        while first < len(words):
            last = first + int((sizes[first : first + room].cumsum() <= room).sum())
            yield first, Passage((self._start, *chain(*words[first:last]), self._end), ()), sizes[first:last]
            first = last

    def width(self, length: int) -> int:
        return min(round_up(length, self._width_step), self.max_tokens)

    def pad(self, passages: Sequence[Passage], height: int) -> BertInputs:
        width = self.width(max(passage.length for passage in passages))
        ids, mask, segments = np.zeros((3, height, width), np.int32)
        for row, passage in enumerate(passages):
            ids[row, : passage.length] = passage.document + passage.phrases
            mask[row, : passage.length] = 1
            segments[row, len(passage.document) : passage.length] = 1
        return BertInputs(ids, mask, segments)
