"""A run's training curves, as SVG."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kpgan_jax.reporting.endings import Line
from kpgan_jax.storage.iterations import CRITERION

_MOST_POINTS, _MOST_MARKED_POINTS, _PANELS_IN_A_ROW = 100, 25, 3


class _Panel(NamedTuple):
    title: str
    phases: str  # what their names start with
    metrics: tuple[str, ...]


_PANELS = (
    _Panel("MLE loss", "mle", ("loss", "valid_loss")),
    _Panel("Discriminator loss", "d", ("loss", "valid_loss")),
    _Panel("Discriminator's score", "d", ("real_score", "generated_score")),
    _Panel("Reward", "g", ("sampled_reward", "greedy_reward")),
    _Panel("Validation F1@M in g-steps", "g", (CRITERION,)),
    _Panel("Validation F1", "iteration", (CRITERION, f"alone_{CRITERION}", "valid_present_f1@5", "valid_absent_f1@5")),
)


def as_svg(figure: Figure) -> str:
    """The same figure always gives the same text."""
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "kpgan", "svg.fonttype": "none"}):
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def _curves(lines: Sequence[Line], panel: _Panel) -> dict[str, np.ndarray]:
    """Steps and values by label, averaged over stretches of steps if there are many."""
    points: dict[str, list[tuple[float, float]]] = {}
    for line in lines:
        if line["phase"].startswith(panel.phases):
            for metric in line.keys() & panel.metrics:
                label = f"{line['phase']}: {metric}".removeprefix("iteration: ")
                points.setdefault(label, []).append((line["step"], line[metric]))
    return {
        label: np.array([part.mean(0) for part in np.array_split(curve, min(len(curve), _MOST_POINTS))])
        for label, curve in sorted(points.items())
    }


def _draw(axes: Axes, panel: _Panel, curves: dict[str, np.ndarray]) -> None:
    for label, points in curves.items():
        axes.plot(*points.T, marker="o" if len(points) < _MOST_MARKED_POINTS else "", label=label)
    axes.set(title=panel.title, xlabel="iteration" if panel.phases == "iteration" else "step")
    axes.locator_params("x", integer=True, min_n_ticks=1, nbins=6)
    axes.legend(fontsize=7)


def curves_figure(lines: Sequence[Line]) -> Figure | None:
    """A panel for each kind of curve that the journal's lines hold, or None if they hold none."""
    panels = {panel: curves for panel in _PANELS if (curves := _curves(lines, panel))}
    if not panels:
        return None
    rows = -(-len(panels) // _PANELS_IN_A_ROW)
    figure = Figure((11, 3.25 * rows), layout="constrained")
    for number, (panel, curves) in enumerate(panels.items(), 1):
        _draw(figure.add_subplot(rows, _PANELS_IN_A_ROW, number), panel, curves)
    return figure
