"""A study's plots."""

import io
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from experiments.outcomes import Outcomes, benchmarked, scores
from kpgan_jax.files import write_whole


def as_svg(figure: Figure) -> str:
    """The same figure always gives the same text."""
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "kpgan", "svg.fonttype": "none"}):
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def _by_size(outcomes: Outcomes) -> Figure:
    """Of the runs that are named RECIPE-CORPUS or RECIPE-CORPUS-SIZE, where a corpus has several."""
    curves: dict[str, list[tuple[int, float]]] = {}
    for name, seeds in benchmarked(outcomes).items():
        if name.startswith(f"{seeds[0]['recipe']}-") and "unlabelled" not in seeds[0]["data"]["documents"]:
            point = seeds[0]["data"]["documents"]["train"], float(scores(seeds, "present", "f1@m").mean())
            curves.setdefault(name.rstrip("0123456789").rstrip("-"), []).append(point)
    figure = Figure((6.4, 4), layout="constrained")
    axes = figure.subplots()
    for label, points in curves.items():
        axes.plot(*zip(*sorted(points), strict=True), marker="o", label=label)
    axes.set(xscale="log", xlabel="training documents", ylabel="present F1@M x 100, mean of the test sets")
    axes.grid(alpha=0.3)
    if curves:
        axes.legend()
    return figure


def write_plots(outcomes: Outcomes, folder: Path) -> None:
    with write_whole(folder / "training-size.svg") as file:
        file.write(as_svg(_by_size(outcomes)))
