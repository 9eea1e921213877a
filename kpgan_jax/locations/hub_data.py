"""Fetches a split of a Hub data set. Its card's configs say which files those are, or else the files' names do."""

import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kpgan_jax.errors import KpganError, first_line
from kpgan_jax.locations import splits
from kpgan_jax.locations.file_names import labels_name, some_of, without_labels
from kpgan_jax.runtime.hub import Repository

CardConfig = Mapping[str, Any]  # an entry under `configs` in a card's YAML

_CARD = "README.md"


def fetch_split(name: str, selector: str, default_split: str) -> dict[str, Path]:
    """Where each file of the split lies, by its path in the data set. Files of keyphrases are put beside them."""
    repository = Repository(name, "dataset", "data")
    files = sorted(file for file in repository.files if not _is_hidden(file))
    chosen = (
        splits.matching(files, selector)
        or _select_by_card(repository, files, selector, default_split, name)
        or splits.select(files, selector, default_split, name)
    )
    possible_labels = set(map(labels_name, chosen))
    labels = [file for file in files if file in possible_labels]
    paths = repository.fetch_data(chosen + labels)
    return dict(zip(chosen, paths[: len(chosen)], strict=True))


def _is_hidden(file: str) -> bool:
    return any(part.startswith(".") for part in file.split("/"))


def _read_card(path: Path, name: str) -> tuple[Mapping[str, CardConfig], str | None]:
    """A card's configs by their names, and the name of the default one."""
    from huggingface_hub import DatasetCardData, metadata_load

    try:
        card = metadata_load(path) or {}
        if not card.get("configs"):
            return {}, None
        from datasets.utils.metadata import MetadataConfigs

        configs = MetadataConfigs.from_dataset_card_data(DatasetCardData(configs=card["configs"]))
        return {str(key): config for key, config in configs.items()}, configs.get_default_config_name()
    except Exception as error:  # from the YAML parser, or from any part of `datasets` that reads a field
        raise KpganError(
            f"{name}/{_CARD}: its header cannot be read ({first_line(error)}); name the files as in {name}:train.jsonl"
        ) from error


def _select_by_card(
    repository: Repository, files: Sequence[str], selector: str, default_split: str, name: str
) -> list[str]:
    """Empty where the card does not speak of what the selector names."""
    if _CARD not in files:
        return []
    configs, default_config = _read_card(repository.fetch_data([_CARD])[0], name)
    if not configs:
        return []
    config_name, _, split = selector.rpartition("/")
    if not config_name and split in configs and split not in _declared_splits(configs.get(default_config or "", {})):
        config_name, split = split, ""
    split = split or default_split
    if not (config_name or default_config):
        raise KpganError(
            f"{name}: it has the configs {some_of(list(configs))}, and no default. "
            f"Name one as in {name}:{next(iter(configs))}/{split}"
        )
    config = configs.get(config_name or str(default_config))
    if config is None:
        if any(file.startswith(f"{config_name}/") for file in files):
            return []
        raise KpganError(f"{name}: no config {config_name!r}; it has {some_of(list(configs))}")
    return _files_of(config, split, files, name)


def _declared_splits(config: CardConfig) -> dict[str, list[str]]:
    """The globs of each split."""
    if not config.get("data_files"):
        return {}
    from datasets.data_files import sanitize_patterns

    return dict(sanitize_patterns(config["data_files"]))


def _files_of(config: CardConfig, split: str, files: Sequence[str], name: str) -> list[str]:
    folder = posixpath.normpath(config.get("data_dir") or ".")
    declared = _declared_splits(config)
    if not declared:
        return splits.select(files, posixpath.normpath(posixpath.join(folder, split)), split, name)
    patterns = next((declared[known] for known in splits.names_of(split) if known in declared), None)
    if patterns is None:
        raise KpganError(f"{name}: the config has no split {split!r}; it has {some_of(list(declared))}")
    chosen = []
    for pattern in patterns:
        matched = splits.matching(files, posixpath.normpath(posixpath.join(folder, pattern)))
        if not matched:
            raise KpganError(f"{name}: its card names {pattern} for the split {split!r}, and there is no such file")
        chosen.extend(splits.without_variants(matched, split, name))
    return without_labels(list(dict.fromkeys(chosen)))
