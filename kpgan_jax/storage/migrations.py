"""Reads what any format stored as this release's types. Workdirs 1 to 3 and export 1 are the older ones."""

from collections.abc import Mapping
from dataclasses import replace

from kpgan_jax.config import Config
from kpgan_jax.config.flat import Settings
from kpgan_jax.runtime.arrays import Json
from kpgan_jax.storage.iterations import IterationRecord, Validation

Stored = Mapping[str, Json]  # a JSON object

# Each setting that was added since workdir 1, with the value under which a model that lacks it was trained.
_ADDED_SETTINGS: Settings = {
    "unlabelled": None,
    "max_unlabelled_docs": None,
    "id_column": None,
    "title_column": None,
    "abstract_column": None,
    "keyphrase_column": None,
    "keyphrase_separator": None,
    "encoding": None,
    "skip_bad_records": False,
    "guess_titles": False,
    "lone_phrases": False,
    "min_lexicon_count": 1,
    "neighbour_terms": 0,
    "encoder_layers": 1,
    "encoder_parts": None,
    "title_encoder": False,
    "target_encoder": False,
    "coverage": False,
    "review": False,
    "phrase_dropout": 0.0,
    "rescore": True,
    "d_lists_phrases": True,
    "d_frozen_layers": 0,
    "d_embedding_size": 200,
    "g_samples": 1,
    "g_optimiser": "adam",
    "g_averaging": 0.0,
    "tokens": "chan",
    "spelling_features": False,
    "bottleneck_size": 0,
    "language_dropout": 0.0,
    "case_dropout": 0.0,
    "overlap_score": 0.0,
}


def stored_config(stored: Stored) -> Config:
    """No default is drawn on, so that defaults can change. Raises KeyError for a setting that is missing."""
    settings = _ADDED_SETTINGS | dict(stored)
    return Config(**{name: settings[name] for name in (*Config.names(), *settings)})


def _under(prefix: str, flat: Stored) -> dict[str, float]:
    return {name.removeprefix(prefix): value for name, value in flat.items() if name.startswith(prefix)}


def stored_validation(stored: Stored) -> Validation:
    """The older formats have all of it in one mapping, under prefixed names."""
    if "metrics" in stored:
        return Validation(**stored)
    metrics = {name: value for name, value in stored.items() if name.startswith("valid_")}
    return Validation(metrics, _under("weight_", stored), stored.get("consensus_cut"))


def _from_prefixed_names(flat: Stored) -> IterationRecord:
    served, alone = stored_validation(flat), _under("alone_", flat)
    record = IterationRecord(served, discriminator=_under("discriminator_", flat))
    if not served.calibration.get("judged"):  # which is zero without a rescorer
        return record
    return replace(record, generator=stored_validation(alone) if alone else None, rescored=served)


def stored_iteration_record(stored: Stored) -> IterationRecord:
    """From a checkpoint's metadata, or from an export's `details`."""
    if "generator" not in stored:
        return _from_prefixed_names(stored)
    generator, rescored = (stored[name] and Validation(**stored[name]) for name in ("generator", "rescored"))
    return IterationRecord(generator, rescored, stored["discriminator"])
