"""A study's plots."""

import re
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from experiments.outcomes import Outcomes, benchmarked, scores
from experiments.scoring import Outcome
from kpgan_jax.reporting.curves import as_svg
from kpgan_jax.runtime.files import write_whole


def _point(seeds: Sequence[Outcome]) -> tuple[int, float]:
    return seeds[0]["data"]["documents"]["train"], float(scores(seeds, "present", "f1@m").mean())


def _by_size(outcomes: Outcomes) -> Figure:
    """A curve of the runs that are named RECIPE-CORPUS or RECIPE-CORPUS-SIZE, and a cross for the recipe's own run."""
    outcomes = benchmarked(outcomes)
    curves: dict[tuple[str, str], list[tuple[int, float]]] = {}  # by recipe and corpus
    for name, seeds in outcomes.items():
        named = re.fullmatch(rf"({re.escape(seeds[0]['recipe'])})-([a-z]+)(-\d+)?", name)
        if named and "unlabelled" not in seeds[0]["data"]["documents"]:
            curves.setdefault((named[1], named[2]), []).append(_point(seeds))
    figure = Figure((6.4, 4), layout="constrained")
    axes = figure.subplots()
    for (recipe, corpus), points in curves.items():
        (line,) = axes.plot(*zip(*sorted(points), strict=True), marker="o", label=f"{recipe}-{corpus}")
        if recipe in outcomes:
            axes.plot(*_point(outcomes[recipe]), "x", color=line.get_color(), label=recipe)
    axes.set(xscale="log", xlabel="training documents", ylabel="present F1@M x 100, mean of the test sets")
    axes.grid(alpha=0.3)
    if curves:
        axes.legend()
    return figure


def write_plots(outcomes: Outcomes, folder: Path) -> None:
    """Writes the plot of F1 against the size of the training set."""
    with write_whole(folder / "training-size.svg") as file:
        file.write(as_svg(_by_size(outcomes)))
