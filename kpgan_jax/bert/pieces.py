"""BERT's input, `[CLS] document [SEP] p1 ; ... ; pn [SEP]`, in word pieces."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from tokenizers.implementations import BertWordPieceTokenizer

from kpgan_jax.data.batches import round_up
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.runtime.arrays import AnyArray
from kpgan_jax.text.capitals import SourceCase
from kpgan_jax.text.phrases import Phrase

_WIDTH_STEP = 32


class BertInputs(NamedTuple):
    """A padded batch of passages."""

    ids: AnyArray  # [rows, width]
    mask: AnyArray  # 1 for a real piece
    segments: AnyArray  # 1 for a piece of the keyphrases


class PhraseInputs(NamedTuple):
    """A batch of passages, and which of their pieces belong to each phrase."""

    bert: BertInputs
    groups: AnyArray  # [rows, phrases, groups, width]: the sets of pieces whose mean states stand for each phrase


class Passage(NamedTuple):
    """The word pieces of one input. Each part includes its markers."""

    document: tuple[int, ...]
    phrases: tuple[int, ...]

    @property
    def length(self) -> int:
        """How many pieces it has in all."""
        return len(self.document) + len(self.phrases)


class WordPieces:
    """Cuts documents and phrases into a BERT's pieces. If it is `cased`, they keep the document's capitals."""

    def __init__(
        self, tokeniser: BertWordPieceTokenizer, max_tokens: int, coarseness: int = 1, cased: bool = False
    ) -> None:
        self._cased = cased
        self.max_tokens = max_tokens
        self._width_step = _WIDTH_STEP * coarseness
        self._start, self._end, unknown = map(tokeniser.token_to_id, ("[CLS]", "[SEP]", "[UNK]"))

        @lru_cache(1 << 18)
        def of_word(word: str) -> list[int]:
            return tokeniser.encode(word, add_special_tokens=False).ids or [unknown]

        self.of_word = of_word

    def source(self, corpus: Corpus, row: int) -> Phrase:
        """A document's words as this BERT reads them."""
        return corpus.source_tokens(row, self._cased)

    def spell(self, source: Sequence[str], phrases: Sequence[Phrase]) -> Sequence[Phrase]:
        """Lower-case phrases as this BERT reads them after that `source`."""
        return list(map(SourceCase(source).spell, phrases)) if self._cased else phrases

    def _of_words(self, words: Iterable[str]) -> list[int]:
        return [piece for word in words for piece in self.of_word(word)]

    def _of_list(self, phrases: Sequence[Phrase]) -> list[int]:
        words = [word for phrase in phrases for word in (";", *phrase)]
        return self._of_words(words[1:])

    def passages(self, source: Sequence[str], lists: Sequence[Sequence[Phrase]]) -> list[Passage]:
        """One passage per list. The document is cut to fit the longest, so that its length gives no list away."""
        room = self.max_tokens - 3
        tails = [self._of_list(self.spell(source, phrases))[:room] for phrases in lists]
        document = self._of_words(source)[: room - max(map(len, tails))]
        return [Passage((self._start, *document, self._end), (*tail, self._end)) for tail in tails]

    def alone(self, source: Sequence[str]) -> Passage:
        """The passage of a document with no keyphrases, cut to fit."""
        return Passage((self._start, *self._of_words(source)[: self.max_tokens - 2], self._end), ())

    def windows(self, source: Sequence[str]) -> Iterator[tuple[int, Passage, Ints]]:
        """A whole document in passages that fit: each with its first word's index and its words' numbers of pieces."""
        room = self.max_tokens - 2
        words = [self.of_word(word)[:room] for word in source]
        sizes = np.array([len(word) for word in words])
        first = 0
        while first < len(words):
            last = first + int((sizes[first : first + room].cumsum() <= room).sum())
            passage = Passage((self._start, *chain(*words[first:last]), self._end), ())
            yield first, passage, sizes[first:last]
            first = last

    def width(self, length: int) -> int:
        """The width that a passage of this length is padded to."""
        return min(round_up(length, self._width_step), self.max_tokens)

    def pad(self, passages: Sequence[Passage], height: int) -> BertInputs:
        """A batch of `height` rows, as wide as the longest passage needs."""
        width = self.width(max(passage.length for passage in passages))
        ids, mask, segments = np.zeros((3, height, width), np.int32)
        for row, passage in enumerate(passages):
            ids[row, : passage.length] = passage.document + passage.phrases
            mask[row, : passage.length] = 1
            segments[row, len(passage.document) : passage.length] = 1
        return BertInputs(ids, mask, segments)
