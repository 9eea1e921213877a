"""REINFORCE with the greedy rollout as its baseline: Lancioni et al., equation 4, and Swaminathan et al., equation 3.

Every array has one entry per sampled token, in any shape. A reward can be a scalar, or have axes of size 1.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike

Pullback = Callable[[jax.Array], tuple[optax.Updates]]

_MISPLACED = (
    "reinforce() makes the gradient, so it must stand first in its chain and get None as its updates. MultiSteps, "
    "apply_if_finite and masked must follow it, not wrap it. Pass another loss's gradient as other_gradient"
)


def _token_weights(sampled_rewards: ArrayLike, greedy_rewards: ArrayLike, mask: ArrayLike) -> jax.Array:
    """The derivative of the loss by each token's log-probability: -(r_t - b_t) / the number of real tokens."""
    for rewards in (sampled_rewards, greedy_rewards):
        # One reward for each sequence, as [rows], would otherwise be spread along the steps.
        if jnp.ndim(rewards) not in (0, jnp.ndim(mask)):
            raise ValueError(
                f"rewards of the shape {jnp.shape(rewards)} lack axes of the mask, {jnp.shape(mask)}; "
                "for one reward per sequence, pass rewards[..., None]"
            )
    advantages = jnp.where(mask, jnp.subtract(sampled_rewards, greedy_rewards), 0)
    return -advantages / jnp.maximum(jnp.sum(mask), 1)


def self_critical_loss(
    log_probs: ArrayLike, sampled_rewards: ArrayLike, greedy_rewards: ArrayLike, mask: ArrayLike
) -> jax.Array:
    """-mean((r_t - b_t) log P(y_t)) over the tokens where `mask` holds. No gradient flows into the rewards."""
    weights = jax.lax.stop_gradient(_token_weights(sampled_rewards, greedy_rewards, mask))
    return jnp.sum(weights * jnp.where(mask, log_probs, 0))


def reinforce() -> optax.GradientTransformationExtraArgs:
    """Emits the gradient of `self_critical_loss`. It stands first in a chain, whose `updates` are then None.

    `update` requires `pullback`, the VJP of the sampled tokens' log-probabilities with respect to the parameters, and
    `sampled_rewards`, `greedy_rewards` and `mask`. It adds `other_gradient`, that of any further loss, if given.

    Wrappers follow it: `chain(reinforce(), apply_if_finite(MultiSteps(adam(rate), steps), most_errors))`.
    """

    def update(
        updates: None,
        state: optax.OptState,
        params: optax.Params | None = None,
        *,
        pullback: Pullback,
        sampled_rewards: ArrayLike,
        greedy_rewards: ArrayLike,
        mask: ArrayLike,
        other_gradient: optax.Updates | None = None,
        **unused: object,
    ) -> tuple[optax.Updates, optax.OptState]:
        # A wrapper sees only the updates that it is given, so it would silently miss the gradient that is made here.
        if updates is not None:
            raise ValueError(_MISPLACED)
        (gradient,) = pullback(_token_weights(sampled_rewards, greedy_rewards, mask))
        if other_gradient is not None:
            gradient = optax.tree.add(other_gradient, gradient)
        return gradient, state

    return optax.GradientTransformationExtraArgs(optax.init_empty_state, update)
