"""Every setting of a run. The defaults are the published values; recipes name departures from them."""

import dataclasses
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from kpgan_jax.errors import KpganError, require_at_least, require_choice

DECODINGS = ("greedy", "sample", "beam", "consensus")
PRECISIONS = ("auto", "float32", "bfloat16")


def _setting(default: Any, help: str, **checks: Any) -> Any:
    return dataclasses.field(default=default, metadata={"help": help, **checks})


@dataclass(frozen=True)
class Config:
    """Build one with `kpgan_jax.recipe(name, **overrides)`."""

    workdir: str = _setting("", "Folder for checkpoints and metrics. The same command resumes there.")
    seed: int = _setting(9527, "Seed of the subset, the weights, batches and all sampling.", least=0, below=2**31)
    init_from: str | None = _setting(None, "A workdir whose best generator and vocabulary to start from.")
    precision: str = _setting("auto", "Operands of large products; auto is bfloat16 where faster.", choices=PRECISIONS)

    train: str | None = _setting(None, "Training DATA. The embedded sample if not given.")
    valid: str | None = _setting(None, "Validation DATA. A tenth of the training data if not given.")
    test: str | None = _setting(None, "DATA[,DATA] whose duplicates must not be trained on. Used for nothing else.")
    max_train_docs: int | None = _setting(None, "Train on a seeded subset of this size.", least=1)
    max_valid_docs: int = _setting(2000, "Validate on at most this many documents.", least=1)
    remove_duplicates: bool = _setting(True, "Drop training documents that duplicate another document.")
    max_source_tokens: int = _setting(400, "Drop longer training documents.", least=1)
    max_phrases: int = _setting(14, "Drop training documents with more keyphrases.", least=1)
    max_phrase_tokens: int = _setting(6, "Drop longer keyphrases from training and validation.", least=1)
    vocabulary_size: int = _setting(50_002, "Most words in the vocabulary, six control tokens included.", least=6)
    min_word_count: int = _setting(1, "Rarer words have no embedding of their own.", least=1)
    min_output_count: int = _setting(0, "Words that keyphrases hold fewer times can only be copied.", least=0)
    source_spelling: bool = _setting(False, "Train on present phrases in the source's own word forms.")
    separate_absent: bool = _setting(False, "Put <peos> between the present and the absent phrases of a target.")

    embedding_size: int = _setting(100, "Width of word embeddings.", least=1)
    encoder_size: int = _setting(150, "Width of each encoder direction. The decoder has twice that.", least=1)
    dropout: float = _setting(0.1, "Dropout before the output layer.", least=0, below=1)
    encoder_dropout: float = _setting(0.0, "Dropout on the encoder's inputs and states.", least=0, below=1)
    word_dropout: float = _setting(0.0, "The share of input words read as <unk> in training.", least=0, below=1)
    pointer_attention: bool = _setting(False, "Dot-product attention that follows the word just copied.")
    lexical_features: bool = _setting(False, "Give the encoder each word's position, counts and keyphrase rate.")
    context_layers: int = _setting(0, "Give the encoder the states of this many frozen BERT layers.", least=0)
    context_bert: str = _setting("google-bert/bert-base-uncased", "That BERT: a Hub id or a folder.")

    decoding: str = _setting("greedy", "How the model decodes unless told otherwise.", choices=DECODINGS)
    max_length: int = _setting(60, "Most tokens in a generated list.", least=1)
    beam_size: int = _setting(10, "Lists kept by beam search.", least=1)
    consensus_samples: int = _setting(64, "Lists drawn by consensus decoding.", least=1)

    clip_norm: float = _setting(1.0, "Largest global norm of a generator gradient.", least=0)
    mle_epochs: float = _setting(20, "Most passes of MLE training.", least=0)
    mle_batch_size: int = _setting(12, "Documents per MLE step.", least=1)
    mle_learning_rate: float = _setting(1e-3, "Adam's rate, halved whenever validation does not improve.", least=0)
    mle_averaging: float = _setting(0.0, "Decay of a moving average of the weights, kept instead.", least=0, below=1)
    mle_validate_every: int = _setting(4000, "Most MLE steps between validations.", least=1)
    mle_criterion: str = _setting("f1", "What must improve on validation.", choices=("f1", "loss"))
    mle_patience: int = _setting(4, "Validations in a row without improvement that end MLE.", least=1)

    gan_iterations: int = _setting(0, "Most GAN iterations.", least=0)
    gan_stop_margin: float = _setting(0.05, "Stop once real lists outscore generated ones by less than this.")

    discriminator: str = _setting("list", "BERT rewards lists, or rescores phrases.", choices=("list", "phrase"))
    bert: str = _setting("google-bert/bert-base-uncased", "The discriminator's BERT: a Hub id or a folder.")
    bert_max_tokens: int = _setting(384, "Most word pieces that BERT reads.", least=8)
    d_epochs: float = _setting(5, "Most passes of discriminator training per iteration.", least=0)
    d_batch_size: int = _setting(3, "Documents per discriminator step.", least=1)
    d_learning_rate: float = _setting(2e-5, "AdamW's rate.", least=0)
    d_weight_decay: float = _setting(0.01, "AdamW's decay; on matrices only for discriminator=list.", least=0)
    d_validate_every: int = _setting(500, "Most discriminator steps between validations.", least=1)
    d_patience: int = _setting(2, "Validations in a row without improvement that end the d-steps.", least=1)
    d_valid_docs: int = _setting(200, "Validation documents that the discriminator is checked on.", least=1)

    g_epochs: float = _setting(20, "Most passes of policy-gradient training per iteration.", least=0)
    g_batch_size: int = _setting(32, "Documents per policy-gradient step.", least=1)
    g_learning_rate: float = _setting(5e-5, "Adam's rate for the policy gradient.", least=0)
    g_validate_every: int = _setting(400, "Most policy-gradient steps between validations.", least=1)
    g_patience: int = _setting(4, "Validations in a row without improvement that end the g-steps.", least=1)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, os.PathLike):
                object.__setattr__(self, field.name, os.fspath(value))
            else:
                _check(field, value)
        if self.gan_iterations and self.discriminator == "phrase" and self.decoding != "consensus":
            raise KpganError("discriminator=phrase rescores consensus candidates, so it needs decoding=consensus")
        if self.gan_iterations and self.discriminator == "phrase" and self.g_epochs:
            raise KpganError("discriminator=phrase gives no reward, so it needs g_epochs=0")

    def architecture(self) -> "Architecture":
        return Architecture(**{field.name: getattr(self, field.name) for field in dataclasses.fields(Architecture)})


@dataclass(frozen=True)
class Architecture:
    """The settings that the generator reads."""

    embedding_size: int
    encoder_size: int
    pointer_attention: bool
    lexical_features: bool
    context_layers: int
    dropout: float
    encoder_dropout: float
    word_dropout: float


def setting_type(field: dataclasses.Field[Any]) -> type:
    """The type of a setting that is given: `int` for `int | None`."""
    kinds: tuple[Any, ...] = (*get_args(field.type), field.type)
    return kinds[0]


def _check(field: dataclasses.Field[Any], value: Any) -> None:
    if value is None and field.default is None:
        return
    kind = setting_type(field)
    allowed: Any = int | float if kind is float else kind
    if not isinstance(value, allowed) or (kind is float and not math.isfinite(value)):
        raise KpganError(f"{field.name} must be {'a finite number' if kind is float else kind.__name__}; got {value!r}")
    if "choices" in field.metadata:
        require_choice(field.name, value, field.metadata["choices"])
    if "least" in field.metadata:
        require_at_least(field.name, value, field.metadata["least"])
    if "below" in field.metadata and value >= field.metadata["below"]:
        raise KpganError(f"{field.name} must be below {field.metadata['below']}; got {value}")


RECIPES: Mapping[str, Config] = {
    "default": Config(
        max_source_tokens=1000,
        max_phrases=30,
        min_word_count=5,
        min_output_count=2,
        source_spelling=True,
        embedding_size=64,
        encoder_size=96,
        dropout=0.3,
        encoder_dropout=0.3,
        word_dropout=0.2,
        pointer_attention=True,
        lexical_features=True,
        context_layers=9,
        decoding="consensus",
        mle_averaging=0.995,
        mle_criterion="loss",
        mle_patience=2,
        gan_iterations=1,
        discriminator="phrase",
        bert="sentence-transformers/all-MiniLM-L6-v2",
        d_epochs=2,
        d_batch_size=4,
        d_learning_rate=8e-5,
        d_validate_every=4000,
        d_valid_docs=300,
        g_epochs=0,
    ),
    "catseq": Config(),
    "lancioni": Config(max_train_docs=2000, separate_absent=True, gan_iterations=2),
}


def recipe(name: str = "default", **overrides: Any) -> Config:
    """The named recipe's configuration, with any setting overridden."""
    require_choice("recipe", name, RECIPES)
    if unknown := sorted(overrides.keys() - {field.name for field in dataclasses.fields(Config)}):
        raise KpganError(f"no such setting: {', '.join(unknown)}")
    return dataclasses.replace(RECIPES[name], **overrides)
