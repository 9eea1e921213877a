"""The names under which a stored iteration keeps its validation scores and what was fitted with them."""

from collections.abc import Mapping
from typing import Any

CRITERION = "valid_present_f1@m"
CUT = "consensus_cut"  # the least score to keep, in an iteration that has one; others choose by expected F1
ALONE = "alone_"  # before the details of a generator without the discriminator that rescores it
_WEIGHT = "weight_"


def named_weights(weights: Mapping[str, float]) -> dict[str, float]:
    return {_WEIGHT + name: value for name, value in weights.items()}


def _under(prefix: str, details: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in details.items() if name.startswith(prefix)}


def stored_weights(details: Mapping[str, Any]) -> dict[str, float]:
    return _under(_WEIGHT, details)


def is_rescored(details: Mapping[str, Any]) -> bool:
    return bool(stored_weights(details).get("judged"))


def without_rescoring(details: Mapping[str, Any]) -> dict[str, Any]:
    return _under(ALONE, details) if is_rescored(details) else dict(details)


def scores_only(details: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in details.items() if _WEIGHT not in name}
