"""REINFORCE with the greedy rollout as baseline (Lancioni et al., equation 4), as an optax transform."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float


def reinforce() -> optax.GradientTransformationExtraArgs:
    """Emits the gradient of -mean((sampled reward - greedy reward) * log P(sampled token)) over real tokens.

    It stands first in a chain. `update` requires `pullback`, the VJP of the sampled tokens' log-probabilities with
    respect to the parameters, and per-token `sampled_rewards`, `greedy_rewards` and `mask`. Incoming `updates`, the
    gradient of any other loss, are added unless they are None.
    """

    def update(
        updates: Any,
        state: optax.OptState,
        params: Any = None,
        *,
        pullback: Callable[[Array], tuple[Any]],
        sampled_rewards: Float[Array, "*tokens"],
        greedy_rewards: Float[Array, "*tokens"],
        mask: Bool[Array, "*tokens"],
        **unused: Any,
    ) -> tuple[Any, optax.OptState]:
        advantages = jnp.where(mask, sampled_rewards - greedy_rewards, 0)
        (gradient,) = pullback(-advantages / jnp.maximum(mask.sum(), 1))
        return gradient if updates is None else optax.tree.add(updates, gradient), state

    return optax.GradientTransformationExtraArgs(optax.init_empty_state, update)
