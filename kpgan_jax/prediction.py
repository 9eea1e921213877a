"""A trained model, and its keyphrases as the source spells them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import jax

from kpgan_jax.config import Config
from kpgan_jax.data.corpus import Corpus, encode_documents
from kpgan_jax.data.documents import Document, to_document
from kpgan_jax.data.vocabulary import Vocabulary
from kpgan_jax.errors import require_at_least
from kpgan_jax.features import Featuriser
from kpgan_jax.generation import build_generator, generate, initial_generator
from kpgan_jax.judging import WEIGHTS, PhraseJudge, Ranked, rerank
from kpgan_jax.models.bert import load_bert
from kpgan_jax.models.discriminator import initial_discriminator
from kpgan_jax.results import Prediction, spell_out
from kpgan_jax.storage.checkpoints import Checkpoint
from kpgan_jax.storage.workdir import CUT, Workdir

_DOCUMENTS_AT_ONCE = 1024
_UNTUNED_CUT = 0.15  # for consensus with a model that was validated on another decoding


@dataclass(frozen=True, repr=False)
class Model:
    config: Config
    vocabulary: Vocabulary
    featurise: Featuriser
    params: Any
    consensus_cut: float
    rescore: Callable[[Corpus, Ranked], Ranked] | None  # by the per-phrase discriminator, for consensus

    def predict(
        self,
        texts_or_records: str | Mapping[str, Any] | Iterable[str | Mapping[str, Any]],
        top_k: int | None = None,
        decoding: str | None = None,
    ) -> list[Prediction]:
        """One result per input, in order, even for a single input. A string is always text, never a path."""
        inputs = [texts_or_records] if isinstance(texts_or_records, str | Mapping) else texts_or_records
        records = ({"text": item} if isinstance(item, str) else item for item in inputs)
        documents = (to_document(record, index, f"record {index}") for index, record in enumerate(records))
        return [prediction for _, prediction in self.stream(documents, top_k, decoding)]

    def stream(
        self, documents: Iterable[Document], top_k: int | None = None, decoding: str | None = None
    ) -> Iterator[tuple[Document, Prediction]]:
        require_at_least("top_k", top_k, 1)
        # A greedy list is too short to take the best N from.
        config = replace(self.config, decoding=decoding or ("consensus" if top_k else self.config.decoding))
        generator = build_generator(config, self.vocabulary, self.featurise.sizes)
        cut = self.consensus_cut if config.decoding == "consensus" and not top_k else 0
        documents = iter(documents)
        while chunk := list(islice(documents, _DOCUMENTS_AT_ONCE)):
            corpus = self.featurise(encode_documents(chunk, self.vocabulary.words))
            results: Ranked = generate(generator, self.params, corpus, config, all_beams=top_k is not None)
            if self.rescore and config.decoding == "consensus":
                results = self.rescore(corpus, results)
            for document, found in zip(chunk, results, strict=True):
                keyphrases = spell_out(document, [(item.tokens, item.score) for item in found if item.score >= cut])
                yield document, Prediction(document.id, list(islice(keyphrases, top_k)))


def _rescorer(config: Config, workdir: Workdir, checkpoint: Checkpoint) -> Callable[[Corpus, Ranked], Ranked]:
    bert = load_bert(workdir.discriminator_bert)
    judge, weights = PhraseJudge(config, bert), [checkpoint.details[name] for name in WEIGHTS]
    shapes = jax.eval_shape(partial(initial_discriminator, judge.module, seed=0), bert.model.params_shape_tree)
    params = checkpoint.load(discriminator=shapes)["discriminator"]
    return lambda corpus, ranked: rerank(ranked, judge.evidence(params, corpus, ranked), weights)


def load_model(path: str | Path, iteration: int | None) -> Model:
    workdir = Workdir(path)
    config, vocabulary = workdir.record()["config"], workdir.vocabulary()
    checkpoint, featurise = workdir.iteration(iteration), Featuriser(config, vocabulary, workdir.context_bert)
    shapes = jax.eval_shape(lambda: initial_generator(build_generator(config, vocabulary, featurise.sizes), 0))
    params = checkpoint.load(generator=shapes)["generator"]
    rescore = _rescorer(config, workdir, checkpoint) if WEIGHTS[0] in checkpoint.details else None
    return Model(config, vocabulary, featurise, params, checkpoint.details.get(CUT, _UNTUNED_CUT), rescore)
