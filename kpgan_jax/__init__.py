"""Keyphrase generation with a copying GRU generator and adversarial training, in JAX."""

from kpgan_jax.api import evaluate, load, train
from kpgan_jax.config import Config, recipe
from kpgan_jax.errors import KpganError
from kpgan_jax.results import Keyphrase, Prediction

__version__ = "0.1.0"
__all__ = ["Config", "Keyphrase", "KpganError", "Prediction", "evaluate", "load", "recipe", "train"]
