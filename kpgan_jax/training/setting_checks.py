"""Refuses settings that a run cannot honour, would ignore, or would learn nothing under.

This is asked when training starts, and not of every `Config`: recipes and stored models hold idle settings rightly.
"""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from kpgan_jax.config import Config
from kpgan_jax.config.sections import DiscriminatorSettings, GanSettings, MleSettings, PolicyGradientSettings
from kpgan_jax.errors import UsageError
from kpgan_jax.recipes import PUBLISHED
from kpgan_jax.rewards.choice import REWARDS
from kpgan_jax.rewards.reward import Reward
from kpgan_jax.rewards.reward_model import D_STEP_SETTINGS, RewardModel

_logger = logging.getLogger(__name__)


_OF_MLE = (*MleSettings.names(), "dropout", "encoder_dropout", "word_dropout")
_OF_VOCABULARY = ("vocabulary_size", "min_word_count", "min_output_count")
_OF_A_STORED_GENERATOR = (*_OF_VOCABULARY, "min_lexicon_count", "neighbour_terms", "context_bert")
OF_G_STEPS = PolicyGradientSettings.names()
OF_GAN = (*GanSettings.names(), *DiscriminatorSettings.names(), *OF_G_STEPS)


class _Need(NamedTuple):
    """Settings that are read only if a condition holds."""

    settings: Sequence[str]
    is_met: bool
    condition: str
    switch: str | None = None  # a user who turns a stage off by this count may leave the stage's settings standing


def _reward_needs(config: Config, reward: Reward) -> list[_Need]:
    """Each reward declares which of the discriminator's settings it reads."""
    learning = f"a discriminator that learns, which {config.discriminator} is not"
    needs = [_Need([*D_STEP_SETTINGS, "gan_stop_margin"], isinstance(reward, RewardModel), learning)]
    for setting in DiscriminatorSettings.names():
        readers = " or ".join(name for name, kind in REWARDS.items() if setting in kind.settings)
        needs.append(_Need([setting], setting in reward.settings, f"discriminator={readers}"))
    return needs


def _needs(config: Config, reward: Reward) -> list[_Need]:
    trains = config.mle_epochs > 0 or config.gan_iterations > 0  # a run that does not is warned of as a whole
    return [
        _Need(["test"], config.remove_duplicates, "remove_duplicates, since test only names what to remove"),
        _Need(["max_unlabelled_docs"], config.unlabelled is not None, "unlabelled"),
        _Need(
            _OF_VOCABULARY,
            config.init_from is None or config.mle_epochs > 0,
            "mle_epochs above 0, since the vocabulary of init_from stays as it is otherwise",
        ),
        _Need(
            ["min_lexicon_count"],
            config.lexical_features or config.neighbour_terms > 0,
            "lexical_features or neighbour_terms",
        ),
        _Need(["neighbour_terms", "overlap_score"], config.gives_ranking, "lone_phrases or decoding=consensus"),
        _Need(["context_bert"], config.context_layers > 0 or not trains, "context_layers above 0", "context_layers"),
        _Need(["context_bert"], config.init_from is None or not trains, "a new generator; init_from brings its BERT"),
        *_reward_needs(config, reward),
        _Need(_OF_MLE, config.mle_epochs > 0, "mle_epochs above 0", "mle_epochs"),
        _Need(OF_GAN, config.gan_iterations > 0, "gan_iterations above 0", "gan_iterations"),
        _Need(["gan_stop_margin"], config.gan_iterations != 1, "gan_iterations above 1", "gan_iterations"),
        _Need(OF_G_STEPS, config.g_epochs > 0, "g_epochs above 0", "g_epochs"),
        _Need(
            ["max_length"],
            config.has_g_steps or not config.paradigm.restarts,
            "nolone_phrases or g-steps",
            "gan_iterations",
        ),
    ]


def require_supported(config: Config, reward: Reward) -> None:
    """Refuses what the reward or the way of generating declares that it cannot do."""
    name = f"discriminator={config.discriminator}"
    if config.unlabelled and (reward.needs_labels or not config.has_g_steps):
        raise UsageError("unlabelled needs g-steps against a discriminator, or against a reward that needs no labels")
    if not config.gan_iterations:
        return
    if config.paradigm not in reward.paradigms:
        supported = reward.paradigms[0]
        raise UsageError(f"{name} rewards only {supported.name}, so it needs {supported.flag}")
    if need := reward.unmet_need(config):
        raise UsageError(f"{name} needs {need}")
    if config.has_g_steps and config.g_samples > 1 and not config.paradigm.several_samples:
        raise UsageError("g_samples above 1 needs lone_phrases")


def _require_learning(config: Config, reward: Reward) -> None:
    needed = ["clip_norm"]
    if config.mle_epochs:
        needed.append("mle_learning_rate")
    if config.gan_iterations:
        needed += ["d_epochs", "d_learning_rate"] if isinstance(reward, RewardModel) else ["g_epochs"]
    if config.gan_iterations and config.g_epochs:
        needed.append("g_learning_rate")
    for name in needed:
        if getattr(config, name) == 0:
            raise UsageError(f"{name} must be above 0, or nothing would be learned where it applies")


def _shared(config: Config, other: Config | None) -> set[str]:
    """The settings that have the same value in both."""
    return {name for name, value in config.settings().items() if other and value == getattr(other, name)}


def check_settings(config: Config, reward: Reward, resumed: Config | None = None, origin: Config | None = None) -> None:
    """Judges what the user chose. A value is no choice if it is the published one or that of the `resumed` run.

    Nor is it if it only describes the generator of `init_from`, whose settings are `origin`.
    """
    _require_learning(config, reward)
    given = config.given()
    described = _shared(config, origin).intersection(_OF_A_STORED_GENERATOR)
    chosen = given - _shared(config, PUBLISHED) - _shared(config, resumed) - described
    notices = []
    for need in _needs(config, reward):
        idle = [name for name in need.settings if name in chosen and name != need.switch]
        if need.is_met or not idle:
            continue
        if need.switch not in given:
            raise UsageError(f"{', '.join(idle)} would be ignored without {need.condition}")
        notices.append(f"not used without {need.condition}: {', '.join(idle)}")
    if not config.mle_epochs and not config.gan_iterations:
        notices = ["mle_epochs and gan_iterations are 0, so no weights are trained"]
    for notice in notices:
        _logger.warning(notice)
