"""python -m experiments.report --workdir=DIR --output=FILE.html [--examples=DATA]

Writes a page on one run: its curves, its validation F1 by iteration, and example predictions.
"""

import html
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
from matplotlib.figure import Figure

import kpgan_jax
from experiments.plots import as_svg
from kpgan_jax.cli import shell
from kpgan_jax.preparation.sources import SAMPLE
from kpgan_jax.runtime.files import write_whole
from kpgan_jax.storage.iterations import CRITERION
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.journal import read_journal

_PANELS = {  # the first letter of the phases to show, and their metrics
    "MLE loss": ("m", ("loss", "valid_loss")),
    "Discriminator loss": ("d", ("loss", "valid_loss")),
    "Discriminator's score": ("d", ("real_score", "generated_score")),
    "Reward": ("g", ("sampled_reward", "greedy_reward")),
    "Validation F1@M in g-steps": ("g", (CRITERION,)),
    "Validation F1 by iteration": ("i", (CRITERION, f"alone_{CRITERION}", "valid_present_f1@5", "valid_absent_f1@5")),
}
_MOST_POINTS, _EXAMPLES = 100, 5
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto } svg { width: 100%; height: auto }
pre { white-space: pre-wrap } th { text-align: left; vertical-align: top; padding-right: 1rem; white-space: nowrap }
"""


def _curve(lines: Sequence[dict[str, Any]], phase: str, metric: str) -> np.ndarray:
    """Steps and values, averaged over runs of steps if there are many."""
    points = np.array([(line["step"], line[metric]) for line in lines if line["phase"] == phase and metric in line])
    return np.array([part.mean(0) for part in np.array_split(points, min(len(points), _MOST_POINTS) or 1) if len(part)])


def _figure(lines: Sequence[dict[str, Any]]) -> Figure:
    figure, phases = Figure((11, 6.5), layout="constrained"), dict.fromkeys(line["phase"] for line in lines)
    for axes, (title, (letter, metrics)) in zip(figure.subplots(2, 3).flat, _PANELS.items(), strict=True):
        for phase, metric in ((phase, metric) for phase in phases if phase[0] == letter for metric in metrics):
            if len(points := _curve(lines, phase, metric)):
                axes.plot(
                    *points.T, marker="o" * (len(points) < 25), label=f"{phase}: {metric}".removeprefix("iteration: ")
                )
        axes.set(title=title, xlabel="iteration" if letter == "i" else "step")
        axes.locator_params("x", integer=True)
        axes.legend(fontsize=7) if axes.lines else axes.set_axis_off()
    return figure


def _examples(workdir: Workdir, data: str) -> Iterator[str]:
    documents = list(islice(kpgan_jax.read(data), _EXAMPLES))
    results = {number: kpgan_jax.load(workdir.path, number).predict(documents) for number in workdir.iterations()}
    for index, document in enumerate(documents):
        rows = {"gold": document.keyphrases or ()} | {
            f"iteration {number}": tuple(phrase.text for phrase in found[index].keyphrases)
            for number, found in results.items()
        }
        yield f"<h3>{html.escape(document.title or document.body[:100])}</h3><table>"
        yield from (f"<tr><th>{name}<td>{html.escape('; '.join(phrases))}" for name, phrases in rows.items())
        yield "</table>"


def _report(values: flags.FlagValues) -> None:
    if not values.workdir or not values.output:
        raise kpgan_jax.KpganError("--workdir and --output are required")
    workdir = Workdir(values.workdir)
    record, svg = workdir.record(), as_svg(_figure(read_journal(workdir.path)))
    facts = json.dumps(record | {"config": record["config"].as_stored()}, indent=2)
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Run report</title><style>{_STYLE}</style>',
        f"<h1>{html.escape(workdir.path.name)}</h1>{svg[svg.index('<svg') :]}<h2>Examples</h2>",
        *_examples(workdir, values.examples or str(SAMPLE / "test.jsonl")),
        f"<h2>Record</h2><pre>{html.escape(facts)}</pre>",
    ]
    with write_whole(Path(values.output)) as file:
        file.write("\n".join(parts))


def main() -> None:
    values = flags.FlagValues()
    flags.DEFINE_string("workdir", None, "The run.", values)
    flags.DEFINE_string("output", None, "The HTML file to write.", values)
    flags.DEFINE_string("examples", None, "DATA whose first documents to show. Default: the embedded sample.", values)
    shell.run(__doc__, values, _report)


if __name__ == "__main__":
    main()
