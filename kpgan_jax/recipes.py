"""Named configurations. A recipe is no code path: every one runs through the same trainer."""

from collections.abc import Mapping
from dataclasses import replace

from kpgan_jax.config import Config
from kpgan_jax.config.flat import LOCATIONS, Settings
from kpgan_jax.config.sections import Columns

_FINE_TUNING_BATCH = 12
_DEFAULT = Config()
_COMPACT = Config(
    max_source_tokens=400,
    min_word_count=8,
    min_output_count=8,
    min_lexicon_count=2,
    neighbour_terms=16,
    context_layers=0,
    embedding_size=128,
    encoder_size=128,
    encoder_layers=2,
    dropout=0.2,
    encoder_dropout=0.2,
    beam_size=12,
    phrase_dropout=0.3,
    mle_epochs=12,
    mle_patience=3,
    mle_batch_size=192,
    mle_learning_rate=3e-3,
    mle_averaging=0.997,
    rescore=False,
    d_epochs=1,
    d_batch_size=32,
    g_batch_size=192,
    g_learning_rate=6e-4,
)
# catSeq as Chan et al. trained it, with Lancioni et al.'s values for a GAN stage that is turned on.
PUBLISHED = Config(
    lone_phrases=False,
    max_source_tokens=400,
    max_phrases=14,
    source_spelling=False,
    guess_titles=False,
    min_word_count=1,
    min_output_count=0,
    lexical_features=False,
    neighbour_terms=0,
    context_layers=0,
    embedding_size=100,
    encoder_size=150,
    pointer_attention=False,
    dropout=0.1,
    encoder_dropout=0.0,
    word_dropout=0.0,
    decoding="greedy",
    beam_size=10,
    mle_averaging=0.0,
    mle_criterion="f1",
    mle_patience=4,
    gan_iterations=0,
    discriminator="list",
    bert_max_tokens=384,
    d_lists_phrases=True,
    d_frozen_layers=0,
    d_epochs=5,
    d_batch_size=3,
    d_learning_rate=2e-5,
    d_validate_every=500,
    d_valid_docs=200,
    g_epochs=20,
    g_batch_size=32,
    g_samples=1,
    g_learning_rate=5e-5,
    g_averaging=0.0,
    g_validate_every=400,
)
_SWAMINATHAN = replace(
    PUBLISHED,
    vocabulary_size=100_002,
    embedding_size=300,
    mle_batch_size=64,
    gan_iterations=2,
    discriminator="hierarchical",
    d_batch_size=32,
    d_learning_rate=1e-3,
    g_batch_size=64,
    g_optimiser="adagrad",
    g_learning_rate=5e-4,
)
_BASELINES = {
    "catseq": PUBLISHED,
    "catseq-d": replace(PUBLISHED, target_encoder=True),
    "catseq-corr": replace(PUBLISHED, coverage=True, review=True),
    "catseq-tg": replace(PUBLISHED, title_encoder=True),
}


def _with_2rf1(config: Config) -> Config:
    return replace(config, separate_absent=True, gan_iterations=1, discriminator="2rf1", g_validate_every=4000)


RECIPES: Mapping[str, Config] = {
    "default": _DEFAULT,
    "compact": _COMPACT,
    "lancioni": replace(PUBLISHED, max_train_docs=2000, separate_absent=True, gan_iterations=2),
    "swaminathan": _SWAMINATHAN,
    **_BASELINES,
    **{f"{name}-2rf1": _with_2rf1(config) for name, config in _BASELINES.items()},
}


def for_fine_tuning(origin: Config) -> Config:
    """The settings of a trained model, changed to suit a few hundred or thousand new documents."""
    of_its_data = {name: getattr(_DEFAULT, name) for name in (*LOCATIONS, *Columns.names(), "seed", "max_train_docs")}
    repeats_gan_stage = origin.rescore and not origin.has_own_reward
    return replace(
        origin,
        **of_its_data,
        min_word_count=min(origin.min_word_count, _DEFAULT.min_word_count),
        min_output_count=min(origin.min_output_count, _DEFAULT.min_output_count),
        mle_epochs=8,
        mle_batch_size=_FINE_TUNING_BATCH,
        mle_learning_rate=5e-4,
        mle_averaging=0.995,
        gan_iterations=origin.gan_iterations if repeats_gan_stage else 0,
    )


def is_light_fine_tuning(config: Config) -> bool:
    """Whether a run takes only small steps of a One2One generator, with no BERT, as fine-tuning does by default."""
    has_bert = config.gan_iterations > 0 or config.context_layers > 0
    has_small_steps = config.lone_phrases and config.mle_batch_size <= _FINE_TUNING_BATCH
    return config.init_from is not None and has_small_steps and not has_bert


def override(config: Config, overrides: Settings) -> Config:
    """`config` with the user's settings. The result knows which these are, so that training can refuse idle ones."""
    inherited = {name: value for name, value in config.settings().items() if name not in overrides}
    return replace(config, **overrides, inherited=inherited)
