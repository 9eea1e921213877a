"""A trained discriminator, for scoring anyone's keyphrases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from kpgan_jax.arguments import checked
from kpgan_jax.config import Config
from kpgan_jax.config.sections import Columns
from kpgan_jax.data.corpus import Reader, encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Keyphrase, Prediction
from kpgan_jax.errors import UsageError
from kpgan_jax.formats.readers import as_documents
from kpgan_jax.pipeline.model import in_chunks
from kpgan_jax.rewards.reward_model import ListScore, RewardModel
from kpgan_jax.runtime.arrays import Params
from kpgan_jax.text.phrases import Phrase, gold_tokens, has_only_words


def _texts(phrases: object, position: int) -> list[str]:
    if isinstance(phrases, Prediction):
        phrases = phrases.keyphrases
    if isinstance(phrases, Iterable) and not isinstance(phrases, str | bytes | Mapping | Set):
        texts = [phrase.text if isinstance(phrase, Keyphrase) else phrase for phrase in phrases]
        if all(isinstance(text, str) for text in texts):
            return texts
    raise UsageError(f"lists must hold a list of phrases for each document; item {position} is {phrases!r:.80}")


def _with_gaps(score: ListScore, phrases: Sequence[Phrase]) -> ListScore:
    """With None in the place of each phrase that has no words, and so was not shown to the discriminator."""
    if score.phrases is None:
        return score
    scores = iter(score.phrases)
    return score._replace(phrases=[next(scores) if has_only_words(phrase) else None for phrase in phrases])


@dataclass(frozen=True)
class Discriminator:
    """A trained discriminator, which `kpgan_jax.load_discriminator` returns."""

    kind: str  # list, phrase or hierarchical
    iteration: int
    config: Config = field(repr=False)
    params: Params = field(repr=False)
    _reward: RewardModel = field(repr=False)
    _words: Sequence[str] = field(repr=False)

    @checked(Columns)
    def score(self, documents: Any, lists: Any, **columns: Any) -> list[float]:
        """One number for each document's list of phrases, which is higher the more real the list looks.

        `documents` and `columns` are as for `Model.predict`. A list is of strings, or is one of that method's results.
        """
        return [score.whole for score in self._scores(documents, lists, Columns(**columns))]

    @checked(Columns)
    def score_phrases(self, documents: Any, lists: Any, **columns: Any) -> list[list[float | None]]:
        """As `score`, but a chance for each phrase, or None for one that the discriminator cannot score."""
        scores = []
        for score in self._scores(documents, lists, Columns(**columns)):
            if score.phrases is None:
                raise UsageError(f"discriminator={self.kind} scores only whole lists")
            scores.append(score.phrases)
        return scores

    def _scores(self, inputs: object, lists: object, columns: Columns) -> Iterator[ListScore]:
        documents = list(as_documents(inputs, columns))
        if isinstance(lists, str | Mapping) or not isinstance(lists, Iterable):
            raise UsageError(f"lists must hold a list of phrases for each document; got {lists!r:.80}")
        texts = [_texts(phrases, position) for position, phrases in enumerate(lists)]
        if len(texts) != len(documents):
            raise UsageError(f"give one list of phrases for each document; got {len(texts)} for {len(documents)}")
        remaining = iter(texts)
        for chunk in in_chunks(documents):
            yield from self._chunk_scores(chunk, list(islice(remaining, len(chunk))))

    def _chunk_scores(self, documents: list[Document], texts: list[list[str]]) -> Iterator[ListScore]:
        if self.config.guess_titles:
            documents = [document.with_guessed_title() for document in documents]
        corpus = encode_documents(documents, self._words, reader=Reader.of(self.config, self._reward.needs_bert))
        lists = [
            [gold_tokens(text, document.pretokenised, corpus.tokeniser) for text in of_document]
            for document, of_document in zip(documents, texts, strict=True)
        ]
        scorable = [list(filter(has_only_words, phrases)) for phrases in lists]
        return map(_with_gaps, self._reward.score_lists(self.params, corpus, scorable), lists)
