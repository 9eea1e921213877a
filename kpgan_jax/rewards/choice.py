"""The reward of a run: the one that `discriminator` names, or the user's own."""

import inspect
from dataclasses import replace

from kpgan_jax.config import Config
from kpgan_jax.config.sections import OWN_REWARD
from kpgan_jax.errors import UsageError, require_choice
from kpgan_jax.recipes import PUBLISHED
from kpgan_jax.rewards.adaptive_f1 import AdaptiveF1Reward
from kpgan_jax.rewards.bert_lists import BertListReward
from kpgan_jax.rewards.bert_phrases import BertPhraseReward
from kpgan_jax.rewards.hierarchical import HierarchicalReward
from kpgan_jax.rewards.reward import Reward

REWARDS: dict[str, type[Reward]] = {
    "list": BertListReward,
    "phrase": BertPhraseReward,
    "hierarchical": HierarchicalReward,
    "2rf1": AdaptiveF1Reward,
}


def _named_reward(config: Config) -> Reward:
    if not config.has_own_reward:
        require_choice("discriminator", config.discriminator, REWARDS)
        return REWARDS[config.discriminator]()
    if config.gan_iterations:
        name = config.discriminator.removeprefix(OWN_REWARD)
        raise UsageError(
            f"the reward {name} is not built in; pass it as train(config, reward=...), or set discriminator"
        )
    return Reward()  # which no g-step will ask


def _as_instance(own: object) -> Reward:
    if isinstance(own, type) and issubclass(own, Reward):
        try:
            inspect.signature(own).bind()
        except TypeError as error:
            raise UsageError(f"the reward {own.__name__} takes arguments, so pass an instance of it") from error
        own = own()
    if not isinstance(own, Reward):
        raise UsageError(f"reward must be a subclass of kpgan_jax.Reward, or an instance of one; got {own!r}")
    if all(getattr(type(own), method) is getattr(Reward, method) for method in ("score", "returns", "for_g_steps")):
        raise UsageError(f"the reward {own.name} must define score(self, document, keyphrases)")
    return own


def choose_reward(config: Config, own: Reward | type[Reward] | None) -> tuple[Config, Reward]:
    """The reward, and the configuration that records it. One's own gives a recipe with no GAN stage one iteration."""
    if own is None:
        return config, _named_reward(config)
    reward, given = _as_instance(own), config.given()
    if "discriminator" in given and config.discriminator != PUBLISHED.discriminator and not config.has_own_reward:
        raise UsageError(f"discriminator={config.discriminator} would be ignored, since a reward is given")
    config = replace(config, discriminator=OWN_REWARD + reward.name)
    if config.gan_iterations:
        return config, reward
    if "gan_iterations" in given:
        raise UsageError("the reward would be ignored without gan_iterations above 0")
    return replace(config, gan_iterations=1), reward
