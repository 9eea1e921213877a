"""Sets a rerun's result beside the stored one."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from experiments.outcomes import sets_of
from experiments.scoring import Outcome
from kpgan_jax.storage.iterations import CRITERION

_COUNTS = ("hits", "predicted", "gold")


class Comparison(NamedTuple):
    """A rerun's figures beside the stored ones, and whether they agree."""

    lines: list[str]
    agrees: bool


def _figures(outcome: Outcome, system: str) -> dict[str, float]:
    """Present F1@M x 100 on validation, on each test set and as their mean."""
    by_set = {name: 100 * result["chosen"]["present"]["f1@m"] for name, result in sets_of(outcome, system).items()}
    figures = {"validation": 100 * outcome["systems"][system]["validation"][CRITERION]} | by_set
    if by_set:
        figures["mean"] = mean(by_set.values())
    return figures


def _headline(outcome: Outcome) -> float:
    figures = _figures(outcome, outcome["best"])
    return figures.get("mean", figures["validation"])


def _by_document(outcome: Outcome) -> dict[str, object]:
    """All that must be equal for two results to count as the same."""
    compared: dict[str, object] = {}
    for system in outcome["systems"]:
        counts = [result[key] for result in sets_of(outcome, system).values() for key in _COUNTS]
        compared[system] = (_figures(outcome, system), counts)
    return compared


def _circumstances(outcome: Outcome) -> dict[str, object]:
    facts = {key: outcome.get(key) for key in ("commit", "hardware", "operand_type")}
    return facts | outcome["versions"] | {"prepared data": outcome["data"]["fingerprint"]}


def _table(stored: Outcome, rerun: Outcome) -> Iterator[str]:
    yield f"  {'iteration':<11}{'present F1@M':<14}{'stored':>7}{'rerun':>7}"
    for system in dict.fromkeys([*stored["systems"], *rerun["systems"]]):
        sides = [_figures(outcome, system) if system in outcome["systems"] else {} for outcome in (stored, rerun)]
        for name in sides[0] | sides[1]:
            cells = "".join(f"{side[name]:7.1f}" if name in side else f"{'-':>7}" for side in sides)
            yield f"  {system:<11}{name:<14}{cells}"


def compare(stored_path: Path, rerun_path: Path, tolerance: float) -> Comparison:
    """Compares two results. They agree if their chosen iterations' mean F1@M x 100 is within `tolerance`."""
    stored, rerun = (json.loads(path.read_bytes()) for path in (stored_path, rerun_path))
    lines = [stored_path.stem, *_table(stored, rerun)]
    if _by_document(stored) == _by_document(rerun):
        return Comparison([*lines, "  The same: every test document has the same counts."], True)
    then, now = _circumstances(stored), _circumstances(rerun)
    lines += [f"  {key} was {then[key]}, now {now.get(key)}" for key in then if then[key] != now.get(key)]
    difference = _headline(rerun) - _headline(stored)
    agrees = abs(difference) <= tolerance
    verdict = "Agrees" if agrees else "Differs"
    return Comparison([*lines, f"  {verdict}: {difference:+.2f} in F1@M, against a tolerance of {tolerance}."], agrees)
