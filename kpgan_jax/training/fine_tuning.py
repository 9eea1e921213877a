"""Starts a generator from a trained model's, whose vocabulary may have grown since."""

import jax
import numpy as np

from kpgan_jax.config import Config
from kpgan_jax.config.sections import GeneratorSettings
from kpgan_jax.data.corpus import UNK_ID
from kpgan_jax.errors import UsageError
from kpgan_jax.features.vocabulary import Vocabulary
from kpgan_jax.models.generator import Generator
from kpgan_jax.models.parts import registered_parts
from kpgan_jax.pipeline.building import initial_generator
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params
from kpgan_jax.storage.loading import stored_generator
from kpgan_jax.storage.models import BUNDLED_NAME, open_model
from kpgan_jax.storage.workdir import Workdir

_FREE = ("dropout", "encoder_dropout", "word_dropout", "max_phrase_tokens", "encoder_parts")
_ARCHITECTURE = (
    *(name for name in GeneratorSettings.names() if name not in _FREE),
    *("tokens", "lexical_features", "spelling_features", "context_layers", "neighbour_terms"),
)


def _differences(config: Config, other: Config) -> list[str]:
    return [name for name in _ARCHITECTURE if getattr(config, name) != getattr(other, name)]


def has_lost_its_origin(config: Config) -> bool:
    """Whether a run with these settings began from a bundled model that another architecture has since replaced."""
    return config.init_from == BUNDLED_NAME and bool(_differences(config, open_model(BUNDLED_NAME).config))


class Origin:
    """The model that `init_from` names. The new one must have its architecture, but can add encoder parts."""

    def __init__(self, config: Config) -> None:
        stored = open_model(config.init_from)
        self.config = stored.config
        self._parts = registered_parts(self.config.encoder_parts)
        differing = _differences(config, self.config)
        if not set(self._parts) <= set(registered_parts(config.encoder_parts)):
            differing.append("encoder_parts")
        if differing:
            needed = ", ".join(f"{name}={getattr(self.config, name)}" for name in differing)
            raise UsageError(f"init_from {config.init_from} has another architecture; name no recipe, or set {needed}")
        self._iteration = stored.iteration(None)
        self.vocabulary, self.context_bert = stored.vocabulary(), stored.context_bert
        validation = self._iteration.record.generator
        self.calibration = validation.calibration if validation else {}

    def params_for(self, vocabulary: Vocabulary, generator: Generator, seed: int) -> Params:
        """A new word is read as `<unk>` was, and starts as unlikely to be generated as the rarest words."""
        old = self.vocabulary
        original = generator.clone(words=len(old.words), outputs=old.outputs, parts=self._parts)
        params = jax.device_get(stored_generator(self._iteration, original))["params"]
        if generator.parts != self._parts:
            params = jax.device_get(initial_generator(generator, seed))["params"] | params
        ids = {word: index for index, word in enumerate(old.words)}
        kernel, bias, added = params["output_kernel"], params["output_bias"], vocabulary.outputs - old.outputs
        rarest = kernel[:, -(old.outputs // 10 + 1) :].mean(1, keepdims=True)
        grown = {
            "embedding": params["embedding"][[ids.get(word, UNK_ID) for word in vocabulary.words]],
            "output_kernel": np.concatenate([kernel, rarest.repeat(added, 1)], axis=1),
            "output_bias": np.pad(bias, (0, added), constant_values=bias.min()),
        }
        return devices.replicate({"params": params | grown})


def origin_settings(init_from: str, workdir: str) -> Config:
    """Those of the model that is fine-tuned. A run that has lost its origin still has them itself."""
    if workdir and (run := Workdir(workdir)).holds_run() and run.has_weights():
        if run.config.init_from == init_from and has_lost_its_origin(run.config):
            return run.config
    return open_model(init_from).config
