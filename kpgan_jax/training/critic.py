"""What the GAN loop asks of whatever rewards the generator."""

from collections.abc import Callable
from typing import Any

from kpgan_jax.config import Config
from kpgan_jax.data.preparation import PreparedData
from kpgan_jax.models.generator import Generator
from kpgan_jax.training.g_steps import Reward
from kpgan_jax.training.phase import Phase
from kpgan_jax.training.state import Metrics

RunPhase = Callable[[Phase, Any], tuple[Any, Metrics]]


class Critic:
    def __init__(self, config: Config, generator: Generator, data: PreparedData) -> None:
        self._config, self._generator, self._data = config, generator, data

    def initial_params(self) -> Any:
        """None for a critic that has nothing to learn."""

    def learn(self, name: str, params: Any, generator_params: Any, run: RunPhase) -> tuple[Any, Metrics]:
        """The d-steps, and their validation scores."""
        return params, {}

    def reward(self, params: Any, generator_params: Any) -> Reward:
        raise NotImplementedError

    def final_scores(self, params: Any, generator_params: Any, scores: Metrics) -> Metrics:
        """An iteration's validation scores, given those of its generator alone."""
        return scores
