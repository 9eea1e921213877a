"""The self-critical policy gradient, as a loss and as an optax transform. Imports only jax and optax."""

from kpgan_jax.rl.policy_gradient import reinforce, self_critical_loss

__all__ = ["reinforce", "self_critical_loss"]
