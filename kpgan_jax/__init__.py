"""Keyphrase generation with a copying GRU generator and adversarial training, in JAX."""

from importlib import import_module
from typing import TYPE_CHECKING

from kpgan_jax.api import evaluate, export, load, load_discriminator, read, recipe, report, train
from kpgan_jax.config import Config
from kpgan_jax.config.paradigms import ONE2ONE, ONE2SEQ
from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Keyphrase, Prediction
from kpgan_jax.errors import KpganError, UsageError
from kpgan_jax.evaluation.report import Report
from kpgan_jax.formats.readers import Reading

if TYPE_CHECKING:
    from kpgan_jax import rl
    from kpgan_jax.models.parts import register_part
    from kpgan_jax.pipeline.model import Model
    from kpgan_jax.rewards.discriminator import Discriminator
    from kpgan_jax.rewards.reward import Returns, Reward

__version__ = "0.4.0"
__all__ = [
    "ONE2ONE",
    "ONE2SEQ",
    "Config",
    "Discriminator",
    "Document",
    "Keyphrase",
    "KpganError",
    "Model",
    "Prediction",
    "Reading",
    "Report",
    "Returns",
    "Reward",
    "UsageError",
    "evaluate",
    "export",
    "load",
    "load_discriminator",
    "read",
    "recipe",
    "register_part",
    "report",
    "rl",
    "train",
]

# These need JAX, which takes a second to import, so each is imported when it is first used.
_MODULES = {
    "Discriminator": "rewards.discriminator",
    "Model": "pipeline.model",
    "Returns": "rewards.reward",
    "Reward": "rewards.reward",
    "register_part": "models.parts",
}


def __getattr__(name: str) -> object:
    if name == "rl":
        return import_module("kpgan_jax.rl")
    if name not in _MODULES:
        raise AttributeError(f"module 'kpgan_jax' has no attribute {name!r}")
    return getattr(import_module(f"kpgan_jax.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
