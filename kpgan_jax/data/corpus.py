"""Documents as word ids.

A corpus lists the model's vocabulary first and its own further words after it. An id beyond the vocabulary is read as
`<unk>` but can be copied, so no document needs copy slots of its own.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from kpgan_jax.config.sections import FeatureSettings
from kpgan_jax.data.documents import Document, Tokenised
from kpgan_jax.data.ragged import Ints, Ragged
from kpgan_jax.data.stemmed import Stemmed
from kpgan_jax.text.capitals import capitals_of, with_capitals
from kpgan_jax.text.forms import NO_FORM
from kpgan_jax.text.phrases import Phrase, has_only_words, order_phrases
from kpgan_jax.text.tokens import CHAN, CONTROL_TOKENS, TOKENISERS, Tokeniser

PAD_ID, BOS_ID, EOS_ID, UNK_ID, SEP_ID, PEOS_ID = range(len(CONTROL_TOKENS))
DELIMITERS = frozenset((EOS_ID, SEP_ID, PEOS_ID))
FEATURES = ("lexical", "contextual", "spelling")
TRACES = ("capitals", "forms")  # what is kept of each token beside its id
PER_TOKEN = (*FEATURES, *TRACES)


def phrase_ranges(ids: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Where each phrase of a list starts and ends. One that the length limit cut short is a phrase too."""
    start = 0
    for end, token in enumerate((*ids, EOS_ID)):
        if token in DELIMITERS:
            if end > start:
                yield start, end
            start = end + 1


@dataclass(frozen=True)
class Corpus:
    """Documents and their keyphrases as ids into `words`, with a row for each document."""

    words: Sequence[str]
    sources: Ragged  # title and body, closed by <eos>
    title_lengths: Ints
    targets: Ragged  # present phrases, <peos>, absent phrases, <eos>; empty without labels
    # These have an entry for each source token. The first three are features.
    lexical: Ragged | None = None
    contextual: Ragged | None = None
    spelling: Ragged | None = None
    capitals: Ragged | None = None  # if a BERT will read the corpus
    forms: Ragged | None = None  # if the spelling is among the features
    written: Sequence[Sequence[str]] | None = None  # each document's keyphrases as its authors wrote them
    tokeniser: Tokeniser = CHAN

    def __len__(self) -> int:
        return len(self.sources)

    @cached_property
    def stemmed(self) -> Stemmed:
        """The stems of its sources."""
        return Stemmed(self.words, self.sources, self.title_lengths)

    def with_features(self, lexical: Ragged | None, contextual: Ragged | None, spelling: Ragged | None) -> Self:
        """The same documents with these features. Stems that have been worked out are kept."""
        corpus = replace(self, lexical=lexical, contextual=contextual, spelling=spelling)
        if "stemmed" in vars(self):
            vars(corpus)["stemmed"] = self.stemmed
        return corpus

    def take(self, rows: Ints) -> Self:
        """A corpus of these documents, in this order, with the same words."""
        per_token = {name: values.take(rows) for name in PER_TOKEN if (values := getattr(self, name)) is not None}
        return replace(
            self,
            sources=self.sources.take(rows),
            title_lengths=self.title_lengths[rows],
            targets=self.targets.take(rows),
            written=None if self.written is None else [self.written[row] for row in rows],
            **per_token,
        )

    def blocks(self, size: int = 1024) -> Iterator[Self]:
        """The corpus in consecutive parts of at most `size` documents."""
        if 0 < len(self) <= size:
            yield self
            return
        for first in range(0, len(self), size):
            yield self.take(np.arange(first, min(first + size, len(self))))

    def spell(self, ids: Iterable[int]) -> Phrase:
        """The words that these ids stand for."""
        return tuple(map(self.words.__getitem__, ids))

    def source_tokens(self, row: int, cased: bool = False) -> Phrase:
        """A document's title and body, in lower case or with the capitals that it was written with."""
        tokens = self.spell(self.sources[row][:-1].tolist())
        if not cased:
            return tokens
        assert self.capitals is not None, "the corpus was encoded without its capitals"
        return tuple(map(with_capitals, tokens, self.capitals[row].tolist()))

    def document(self, row: int) -> Document:
        """A document as the model reads it: its tokens, joined by spaces."""
        tokens = self.source_tokens(row)
        cut = self.title_lengths[row]
        title = " ".join(tokens[:cut]) if cut else None
        keyphrases = tuple(map(" ".join, self.gold(row))) or None
        return Document(row, title, " ".join(tokens[cut:]), keyphrases, pretokenised=True, separator=" ")

    def word_ids(self) -> dict[str, int]:
        """The id of each word."""
        return {word: index for index, word in enumerate(self.words)}

    def truncated(self, most_tokens: int) -> Self:
        """The corpus with at most so many tokens of each source, and without their features."""
        sources = self.sources
        kept = sources.keep((sources.positions < most_tokens) | (sources.values == EOS_ID))
        return type(self)(
            self.words, kept, self.title_lengths.clip(max=most_tokens), self.targets, tokeniser=self.tokeniser
        )

    def phrases(self, ids: Sequence[int]) -> list[Phrase]:
        """The phrases of a real or generated list, less those that hold a control token."""
        return list(filter(has_only_words, (self.spell(ids[start:end]) for start, end in phrase_ranges(ids))))

    def gold(self, row: int) -> list[Phrase]:
        """A document's own keyphrases: the present ones first, then the absent ones."""
        return self.phrases(self.targets[row].tolist())


def joined_ids(phrases: Iterable[Phrase], ids: Mapping[str, int]) -> list[int]:
    """The ids of the phrases' words, with `<sep>` between phrases."""
    joined: list[int] = []
    for phrase in phrases:
        joined.extend(map(ids.__getitem__, phrase))
        joined.append(SEP_ID)
    return joined[:-1]


class Reader(NamedTuple):
    """Which tokens a model reads, and what it needs to be kept of them."""

    tokens: str = CHAN.name
    capitals: bool = False
    forms: bool = False

    @classmethod
    def of(cls, settings: FeatureSettings, has_other_bert: bool = False) -> Self:
        """Capitals are kept for a BERT, be it the generator's own or another."""
        return cls(settings.tokens, has_other_bert or settings.context_layers > 0, settings.spelling_features)


def encode_documents(
    documents: Iterable[Document],
    vocabulary: Sequence[str] = CONTROL_TOKENS,
    max_phrase_tokens: int | None = None,
    source_spelling: bool = False,
    reader: Reader | None = None,
) -> Corpus:
    """Tokenises documents, and numbers the words beyond `vocabulary` as they come.

    Targets are encoded only if `max_phrase_tokens` is given, and longer keyphrases are left out. With
    `source_spelling`, a present keyphrase takes the words of its first occurrence.
    """
    reader = reader or Reader()
    tokeniser = TOKENISERS[reader.tokens]
    new_ids = count(len(vocabulary))
    ids = defaultdict(new_ids.__next__, zip(vocabulary, count()))
    ids.update(dict.fromkeys(CONTROL_TOKENS, UNK_ID))  # text never steers the model
    sources, source_lengths, titles, targets, target_lengths, capitals = (array("i") for _ in range(6))
    forms, written = bytearray(), []
    has_written = max_phrase_tokens is not None and tokeniser is not CHAN
    for document in documents:
        text = Tokenised(document, tokeniser)
        sources.fromlist([*map(ids.__getitem__, text.tokens), EOS_ID])
        source_lengths.append(len(text.tokens) + 1)
        titles.append(len(text.title))
        if reader.capitals:
            capitals.fromlist([*map(capitals_of, text.cased()), 0])
        if reader.forms:
            forms.extend(text.forms())
            forms.append(NO_FORM)
        if has_written:
            written.append(document.written_keyphrases())
        target: list[int] = []
        if max_phrase_tokens is not None:
            gold = [phrase for phrase in document.gold(tokeniser) if len(phrase) <= max_phrase_tokens]
            present, absent = order_phrases(text.tokens, gold, source_spelling)
            target = [*joined_ids(present, ids), PEOS_ID, *joined_ids(absent, ids), EOS_ID]
        targets.fromlist(target)
        target_lengths.append(len(target))
    lengths = np.asarray(source_lengths)
    return Corpus(
        list(ids),
        Ragged(np.asarray(sources), lengths),
        np.asarray(titles),
        Ragged(np.asarray(targets), np.asarray(target_lengths)),
        capitals=Ragged(np.asarray(capitals), lengths) if reader.capitals else None,
        forms=Ragged(np.frombuffer(forms, np.uint8), lengths) if reader.forms else None,
        written=written if has_written else None,
        tokeniser=tokeniser,
    )


def merge_blocks(targets: Ragged) -> Ragged:
    """Targets with no mark between their present and absent phrases."""
    is_mark = targets.values == PEOS_ID
    at_edge = (np.roll(targets.values, 1) == EOS_ID) | (np.roll(targets.values, -1) == EOS_ID)
    separated = Ragged(np.where(is_mark, SEP_ID, targets.values), targets.lengths)
    return separated.keep(~(is_mark & at_edge))


def with_phrase_end(targets: Ragged, token: str) -> Ragged:
    """Targets in which that control token takes the place of `<sep>`."""
    return Ragged(np.where(targets.values == SEP_ID, CONTROL_TOKENS.index(token), targets.values), targets.lengths)
