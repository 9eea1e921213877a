"""The settings, in a section for each component. The defaults are those of the `default` recipe.

The first line of a section's docstring is its heading in `kpgan-train --help`.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

from kpgan_jax.config.in_memory import Data
from kpgan_jax.config.paradigms import ONE2ONE, ONE2SEQ, Paradigm

DECODINGS = ("greedy", "sample", "beam", "consensus")
TOKENS = ("chan", "terms")
PRECISIONS = ("auto", "float32", "bfloat16")
OWN_REWARD = "own:"  # `discriminator` is this and a name, in a run that was given a reward of the user's own
_BERT_BASE = "google-bert/bert-base-uncased"


def _setting(default: object, help: str, **checks: object) -> Any:
    """`checks` are `choices`, `least` and `below`."""
    return dataclasses.field(default=default, metadata={"help": help, **checks})


@dataclass(frozen=True, kw_only=True)
class Section:
    """Some of the settings."""

    @classmethod
    def names(cls) -> tuple[str, ...]:
        """Those of its settings."""
        return tuple(field.name for field in dataclasses.fields(cls))

    @classmethod
    def of(cls, whole: "Section") -> Self:
        """This section of a configuration."""
        return cls(**{name: getattr(whole, name) for name in cls.names()})


@dataclass(frozen=True, kw_only=True)
class RunSettings(Section):
    """The run"""

    workdir: str = _setting("", "Folder for checkpoints and metrics, where a run resumes or is extended.")
    seed: int = _setting(9527, "Seed of the subset, the weights, batches and all sampling.", least=0, below=2**31)
    init_from: str | None = _setting(None, "A MODEL whose generator and vocabulary to start from.")
    precision: str = _setting("auto", "Operands of large products; auto is bfloat16 where faster.", choices=PRECISIONS)
    clip_norm: float = _setting(1.0, "Largest global norm of a generator gradient.", least=0)


@dataclass(frozen=True, kw_only=True)
class Columns(Section):
    """How records are read, where a file does not show it"""

    id_column: str | None = _setting(None, "The field of a record's id, if its name is not a usual one.")
    title_column: str | None = _setting(None, "The field of a record's title.")
    abstract_column: str | None = _setting(None, "The field of a record's abstract or text.")
    keyphrase_column: str | None = _setting(None, "The field of a record's keyphrases.")
    keyphrase_separator: str | None = _setting(None, "What stands between keyphrases in one string, if unusual.")
    encoding: str | None = _setting(None, "Of text files that are not UTF-8 and have no byte order mark: cp1252, say.")
    skip_bad_records: bool = _setting(False, "Go on past records that cannot be read, and count them.")


@dataclass(frozen=True, kw_only=True)
class ParadigmSettings(Section):
    """The way of generating"""

    lone_phrases: bool = _setting(True, "One2One: learn and decode each keyphrase alone. One2Seq writes whole lists.")
    max_phrase_tokens: int = _setting(6, "Drop longer keyphrases from training and validation.", least=1)

    @property
    def paradigm(self) -> Paradigm:
        """One2One or One2Seq."""
        return ONE2ONE if self.lone_phrases else ONE2SEQ


@dataclass(frozen=True, kw_only=True)
class DataSettings(ParadigmSettings):
    """Data"""

    train: Data | None = _setting(None, "Training DATA[,DATA]. The embedded sample if not given.")
    valid: Data | None = _setting(None, "Validation DATA[,DATA]. A tenth of the training data if not given.")
    test: Data | None = _setting(None, "DATA[,DATA] whose duplicates are neither trained nor validated on.")
    unlabelled: Data | None = _setting(None, "DATA[,DATA] that needs no keyphrases, to take the g-steps on.")
    max_train_docs: int | None = _setting(None, "Train on a seeded subset of this size.", least=1)
    max_unlabelled_docs: int | None = _setting(None, "Use a seeded subset of the unlabelled documents.", least=1)
    max_valid_docs: int = _setting(2000, "Validate on at most this many documents.", least=1)
    remove_duplicates: bool = _setting(True, "Drop duplicates from training, and those of test from validation.")
    max_source_tokens: int = _setting(1000, "Drop longer training documents.", least=1)
    max_phrases: int = _setting(30, "Drop training documents with more keyphrases.", least=1)
    source_spelling: bool = _setting(True, "Train on present phrases in the source's own word forms.")
    separate_absent: bool = _setting(False, "Put <peos> between the present and the absent phrases of a target.")
    guess_titles: bool = _setting(True, "Take the first line or sentence of a text with no title as its title.")


@dataclass(frozen=True, kw_only=True)
class FeatureSettings(Section):
    """The vocabulary, and what the encoder reads beside words"""

    tokens: str = _setting("chan", "terms keeps numbers and marks, and cuts Chinese into characters.", choices=TOKENS)
    vocabulary_size: int = _setting(50_002, "Most words in the vocabulary, six control tokens included.", least=6)
    min_word_count: int = _setting(5, "Rarer words have no embedding of their own.", least=1)
    min_output_count: int = _setting(2, "Words that keyphrases hold fewer times can only be copied.", least=0)
    lexical_features: bool = _setting(True, "Give the encoder each word's position, counts and keyphrase rate.")
    spelling_features: bool = _setting(False, "Give the encoder each word's case, hyphens, length and affixes.")
    min_lexicon_count: int = _setting(1, "Counts and neighbours ignore what fewer documents hold.", least=1)
    neighbour_terms: int = _setting(24, "Stems kept of each document, to propose similar ones' keyphrases.", least=0)
    context_layers: int = _setting(9, "Give the encoder the states of this many frozen BERT layers.", least=0)
    context_bert: str = _setting(_BERT_BASE, "That BERT: a Hub id or a folder.")


@dataclass(frozen=True, kw_only=True)
class GeneratorSettings(ParadigmSettings):
    """The generator"""

    embedding_size: int = _setting(64, "Width of word embeddings.", least=1)
    encoder_size: int = _setting(96, "Width of each encoder direction. The decoder has twice that.", least=1)
    encoder_layers: int = _setting(1, "BiGRU layers. An upper one also reads a word's other occurrences.", least=1)
    bottleneck_size: int = _setting(0, "If above 0, the width that upper layers and the output layer read.", least=0)
    encoder_parts: str | None = _setting(None, "NAME[,NAME] of parts from kpgan_jax.register_part, after the encoder.")
    pointer_attention: bool = _setting(True, "Dot-product attention that follows the word just copied.")
    title_encoder: bool = _setting(False, "catSeqTG's title-guided encoder.")
    target_encoder: bool = _setting(False, "catSeqD's target encoder, with its orthogonality and coverage losses.")
    coverage: bool = _setting(False, "Attention reads how much each position has had, as in catSeqCorr.")
    review: bool = _setting(False, "The output layer reads the decoder's earlier states, as in catSeqCorr.")
    dropout: float = _setting(0.3, "Dropout before the output layer.", least=0, below=1)
    encoder_dropout: float = _setting(0.3, "Dropout on the encoder's inputs and states.", least=0, below=1)
    word_dropout: float = _setting(0.2, "The share of input words read as <unk> in training.", least=0, below=1)


@dataclass(frozen=True, kw_only=True)
class DecodingSettings(ParadigmSettings):
    """Decoding"""

    decoding: str = _setting("beam", "How the model decodes unless told otherwise.", choices=DECODINGS)
    max_length: int = _setting(60, "Most tokens in a generated list.", least=1)
    beam_size: int = _setting(24, "Lists, or under One2One prefixes of phrases, kept by beam search.", least=1)
    consensus_samples: int = _setting(64, "Lists drawn by consensus decoding.", least=1)
    overlap_score: float = _setting(0.0, "The score that a phrase needs if it holds, or is in, a better one.", least=0)

    @property
    def gives_ranking(self) -> bool:
        """Whether decoding gives a long ranking to calibrate and choose from, rather than one list."""
        return self.decoding in self.paradigm.ranking_decodings


@dataclass(frozen=True, kw_only=True)
class MleSettings(Section):
    """Maximum-likelihood training"""

    mle_epochs: float = _setting(20, "Most passes of MLE training.", least=0)
    mle_batch_size: int = _setting(12, "Documents per MLE step.", least=1)
    mle_learning_rate: float = _setting(1e-3, "Adam's rate, halved whenever validation does not improve.", least=0)
    mle_averaging: float = _setting(0.995, "Decay of a moving average of the weights, kept instead.", least=0, below=1)
    mle_validate_every: int = _setting(4000, "Most MLE steps between validations.", least=1)
    mle_criterion: str = _setting("loss", "What must improve on validation.", choices=("f1", "loss"))
    mle_patience: int = _setting(2, "Validations in a row without improvement that end MLE.", least=1)
    phrase_dropout: float = _setting(0.0, "The share of sources that hide some present phrases.", least=0, below=1)
    language_dropout: float = _setting(0.0, "The share of sources read as an unknown language.", least=0, below=1)
    case_dropout: float = _setting(0.0, "The share of sources read without case and hyphens.", least=0, below=1)


@dataclass(frozen=True, kw_only=True)
class GanSettings(Section):
    """The GAN loop"""

    gan_iterations: int = _setting(1, "Most GAN iterations.", least=0)
    gan_stop_margin: float = _setting(0.05, "Stop once real lists outscore generated ones by less than this.")
    discriminator: str = _setting("phrase", "What rewards the generator: list, phrase, hierarchical or 2rf1.")

    @property
    def has_own_reward(self) -> bool:
        """Whether the reward is a class of the user's, which only they can supply."""
        return self.discriminator.startswith(OWN_REWARD)


@dataclass(frozen=True, kw_only=True)
class DiscriminatorSettings(Section):
    """The discriminator and its d-steps"""

    bert: str = _setting(_BERT_BASE, "The discriminator's BERT: a Hub id or a folder.")
    bert_max_tokens: int = _setting(320, "Most word pieces that BERT reads.", least=8)
    rescore: bool = _setting(True, "With discriminator=phrase, also rank predictions by it, which needs its BERT.")
    d_lists_phrases: bool = _setting(False, "With discriminator=phrase, BERT reads the candidates after the document.")
    d_frozen_layers: int = _setting(6, "With discriminator=phrase, the lowest BERT layers to leave alone.", least=0)
    d_embedding_size: int = _setting(200, "With discriminator=hierarchical, the width of its embeddings.", least=1)
    d_epochs: float = _setting(2, "Most passes of discriminator training per iteration.", least=0)
    d_batch_size: int = _setting(4, "Documents per discriminator step.", least=1)
    d_learning_rate: float = _setting(1e-4, "The discriminator's rate.", least=0)
    d_weight_decay: float = _setting(0.01, "AdamW's decay; on matrices only for discriminator=list.", least=0)
    d_validate_every: int = _setting(4000, "Most discriminator steps between validations.", least=1)
    d_patience: int = _setting(2, "Validations in a row without improvement that end the d-steps.", least=1)
    d_valid_docs: int = _setting(300, "Validation documents that the discriminator is checked on.", least=1)


@dataclass(frozen=True, kw_only=True)
class PolicyGradientSettings(Section):
    """The policy gradient's g-steps"""

    g_epochs: float = _setting(3, "Most passes of policy-gradient training per iteration.", least=0)
    g_batch_size: int = _setting(16, "Documents per policy-gradient step.", least=1)
    g_samples: int = _setting(16, "Sampled rollouts per document; above 1 only under One2One.", least=1)
    g_optimiser: str = _setting("adam", "What follows the policy gradient.", choices=("adam", "adagrad"))
    g_learning_rate: float = _setting(3e-4, "Its rate.", least=0)
    g_averaging: float = _setting(0.99, "As mle_averaging, for the policy gradient.", least=0, below=1)
    g_validate_every: int = _setting(4000, "Most policy-gradient steps between validations.", least=1)
    g_patience: int = _setting(4, "Validations in a row without improvement that end the g-steps.", least=1)


SECTIONS: tuple[type[Section], ...] = (
    RunSettings,
    DataSettings,
    Columns,
    ParadigmSettings,
    FeatureSettings,
    GeneratorSettings,
    DecodingSettings,
    MleSettings,
    GanSettings,
    DiscriminatorSettings,
    PolicyGradientSettings,
)
