"""A study's tables, in Markdown and LaTeX."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from experiments.outcomes import (
    Outcomes,
    benchmarked,
    counts_absent,
    is_shortened,
    overrides,
    resampled_mean_f1,
    scores,
    sets_of,
)
from experiments.published import PHRASE_COUNTS, PUBLISHED, SETS, Row
from experiments.scoring import Outcome
from kpgan_jax.evaluation.scoring import KINDS
from kpgan_jax.evaluation.significance import interval, p_value
from kpgan_jax.runtime.files import write_whole

_INTRODUCTION = """# Tables

Written by `python -m experiments.study`. Scores are x 100 under the `chan` protocol, as mean ± standard deviation over
seeds, for the iteration that validation chose unless said. * marks a system whose scores at 5 come from a ranked list
of 50; the others pad their greedy list. † marks a run with other epoch limits than its recipe; the last table has all
such settings. Published rows were trained on all of KP20k and tested on all 20,000 of its test documents.
"""
_BESIDE_F1 = {"alpha-nDCG@5": ("present", "alpha_ndcg@5"), "absent F1@M": ("absent", "f1@m")}
_BY_KIND = (("predicted", 100), ("f1@m", 1))  # a count is not shown x 100
_ACCURACY = "discriminator_valid_accuracy"
_LATEX = str.maketrans({"±": r"$\pm$", "†": r"$\dagger$", "_": r"\_", "%": r"\%", "&": r"\&", "<": "$<$"})


class Table(NamedTuple):
    """A titled table whose cells are text."""

    title: str
    rows: list[list[str]]  # the first is the header

    def markdown(self) -> str:
        """The table under a heading of its own."""
        lines = [f"| {' | '.join(row)} |" for row in self.rows]
        return "\n".join([f"## {self.title}", "", lines[0], "|---" * len(self.rows[0]) + "|", *lines[1:], ""])

    def latex(self) -> str:
        """The table as a captioned `table` environment."""
        header, *rows = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in self.rows)
        start = [r"\begin{table}", rf"\caption{{{self.title.translate(_LATEX)}}}"]
        start.append(rf"\begin{{tabular}}{{l{'r' * (len(self.rows[0]) - 1)}}}")
        return "\n".join([*start, header, r"\hline", *rows, r"\end{tabular}", r"\end{table}", ""])


def spread(values: Sequence[float] | np.ndarray) -> str:
    """The mean, with the standard deviation if there are several values."""
    mean = f"{np.mean(values):.1f}"
    return f"{mean} ±{np.std(values, ddof=1):.1f}" if len(values) > 1 else mean


def _cells(seeds: Sequence[Outcome], kind: str, metrics: Sequence[str]) -> list[str]:
    """A cell of these metrics for each set, and one for their mean."""
    tables = [scores(seeds, kind, metric) for metric in metrics]
    with_means = [np.column_stack([table, table.mean(1)]).T for table in tables]
    columns = zip(*with_means, strict=True)
    return [" / ".join(map(spread, column)) for column in columns]


def _label(name: str, seeds: Sequence[Outcome]) -> str:
    label = name
    if any(result["ranked"] for result in sets_of(seeds[0]).values()):
        label += "*"
    if is_shortened(seeds[0]):
        label += "†"
    return label


def _published_cells(published: Row) -> list[str]:
    """A cell for each set, and one for their mean if every set has a score."""
    known = [pair for pair in published if pair]
    mean = tuple(np.mean(known, axis=0)) if len(known) == len(published) else None
    return [f"{pair[0]:.1f} / {pair[1]:.1f}" if pair else "" for pair in (*published, mean)]


def _score_table(outcomes: Outcomes, title: str, kind: str, metrics: Sequence[str]) -> Table:
    sets = list(next((sets_of(seeds[0]) for seeds in outcomes.values()), {}))
    rows = [["run", "seeds", *(SETS.get(name, name) for name in sets), "mean"]]
    for name, seeds in outcomes.items():
        rows.append([_label(name, seeds), str(len(seeds)), *_cells(seeds, kind, metrics)])
        if "f1@m" in metrics and sets == list(SETS) and (published := PUBLISHED[kind].get(name)):
            rows.append([f"{name}, published", "", *_published_cells(published)])
    return Table(title, rows)


def _statistics(outcomes: Outcomes) -> Table:
    rows = [["set", "documents", "tokens", "present phrases", "absent phrases"]]
    for name, counts in next((seeds[0]["statistics"] for seeds in outcomes.values()), {}).items():
        means = (f"{counts[key]:.1f}" for key in ("tokens", "present", "absent"))
        rows.append([SETS.get(name, name), str(counts["documents"]), *means])
        if name in PHRASE_COUNTS:
            documents, *phrases = PHRASE_COUNTS[name]
            rows.append(
                [f"{SETS[name]}, published", str(documents), "", *(f"{count / documents:.1f}" for count in phrases)]
            )
    return Table("Test sets, per document; the published counts follow Meng et al.'s preprocessing", rows)


def _scored_systems(seeds: Sequence[Outcome]) -> Iterator[tuple[str, list[Outcome]]]:
    """Each iteration, with the seeds in which both it and iteration 0 met the benchmarks."""
    for system in dict.fromkeys(system for outcome in seeds for system in outcome["systems"]):
        having = [outcome for outcome in seeds if sets_of(outcome, system) and sets_of(outcome, "0")]
        if having:
            yield system, having


def _gain(seeds: Sequence[Outcome], system: str, kind: str) -> list[str]:
    """The gain in F1@M over iteration 0 with its interval, and its p-value."""
    gain = (scores(seeds, kind, "f1@m", system) - scores(seeds, kind, "f1@m", "0")).mean()
    differences = resampled_mean_f1(seeds, system, kind) - resampled_mean_f1(seeds, "0", kind)
    return ["{:+.1f} [{:+.1f}, {:+.1f}]".format(gain, *interval(differences)), f"{p_value(differences):.3f}"]


def _stage_rows(name: str, seeds: Sequence[Outcome]) -> Iterator[list[str]]:
    for system, having in _scored_systems(seeds):
        valid = [100 * outcome["systems"][system]["validation"]["valid_present_f1@m"] for outcome in having]
        at_five, at_most = (scores(having, "present", metric, system).mean(1) for metric in ("f1@5", "f1@m"))
        others = (spread(scores(having, *which, system).mean(1)) for which in _BESIDE_F1.values())
        row = [_label(name, seeds), system, str(len(having)), spread(valid), spread(at_five), spread(at_most), *others]
        by_set = (scores(having, "present", "f1@m", system) - scores(having, "present", "f1@m", "0")).mean(0)
        gains = [*_gain(having, system, "present"), ", ".join(f"{value:+.1f}" for value in by_set)]
        yield row + (gains if system != "0" else [""] * len(gains))


def _with_iterations(outcomes: Outcomes) -> Outcomes:
    return {name: seeds for name, seeds in outcomes.items() if len(seeds[0]["systems"]) > 1}


def _stages(outcomes: Outcomes) -> Table:
    header = ["run", "iteration", "seeds", "validation F1@M", "F1@5", "F1@M", *_BESIDE_F1]
    header += ["gain in F1@M [95%]", "p", "gain by set"]
    rows = [row for name, seeds in _with_iterations(outcomes).items() for row in _stage_rows(name, seeds)]
    return Table(
        "Present phrases by iteration, mean of the sets, with a paired bootstrap against iteration 0", [header, *rows]
    )


def _kind_rows(name: str, seeds: Sequence[Outcome]) -> Iterator[list[str]]:
    for system, having in _scored_systems(seeds):
        accuracies = [outcome["systems"][system]["validation"].get(_ACCURACY) for outcome in having]
        row = [_label(name, seeds), system, "" if None in accuracies else spread(100 * np.array(accuracies))]
        for kind in KINDS:
            row += [spread(scores(having, kind, metric, system).mean(1) / scale) for metric, scale in _BY_KIND]
            row += ["", ""] if system == "0" else _gain(having, system, kind)
        yield row


def _kinds(outcomes: Outcomes) -> Table:
    header = ["run", "iteration", "discriminator's accuracy"]
    header += [title for kind in KINDS for title in (f"{kind} phrases", "F1@M", "gain [95%]", "p")]
    rows: list[list[str]] = []
    for name, seeds in _with_iterations(outcomes).items():
        if all(map(counts_absent, seeds)):
            rows += _kind_rows(name, seeds)
    return Table("Present, absent and all phrases by iteration, mean of the sets", [header, *rows])


def _validation_only(outcomes: Outcomes) -> Table:
    metrics = ("valid_present_f1@5", "valid_present_f1@m", "valid_absent_f1@5")
    rows = [["run", "seeds", "present F1@5", "present F1@M", "absent F1@5", "processor seconds"]]
    for name, seeds in outcomes.items():
        scored = [outcome["systems"][outcome["best"]]["validation"] for outcome in seeds]
        cells = [spread([100 * one[metric] for one in scored]) for metric in metrics]
        rows.append([name, str(len(seeds)), *cells, str(seeds[0]["training_cpu_seconds"] or "")])
    return Table("Runs scored on the validation set only; the time includes compiling, unless it was cached", rows)


def _provenance(outcomes: Outcomes) -> Table:
    rows = [["run", "training documents", "hardware", "JAX", "commit", "settings beside the recipe's"]]
    for name, seeds in outcomes.items():
        facts = [
            (str(one["data"]["documents"]["train"]), one["hardware"] or "", one["versions"]["jax"], one["commit"] or "")
            for one in seeds
        ]
        settings = ", ".join(f"{key}={value}" for key, value in overrides(seeds[0]).items())
        rows.append([name, *("; ".join(dict.fromkeys(column)) for column in zip(*facts, strict=True)), settings])
    return Table("Where each run comes from", rows)


def write_tables(all_outcomes: Outcomes, folder: Path) -> None:
    """Writes tables.md and tables.tex, leaving out any table that has no rows."""
    outcomes = benchmarked(all_outcomes)
    tables = [
        _statistics(outcomes),
        _score_table(outcomes, "Present F1@5 / F1@M", "present", ("f1@5", "f1@m")),
        _score_table(outcomes, "Absent F1@5 / F1@M", "absent", ("f1@5", "f1@m")),
        _stages(outcomes),
        _kinds(outcomes),
        _score_table(outcomes, "Present MAP@5 / nDCG@5", "present", ("map@5", "ndcg@5")),
        _score_table(outcomes, "Present alpha-nDCG@5", "present", ("alpha_ndcg@5",)),
        _validation_only({name: seeds for name, seeds in all_outcomes.items() if name not in outcomes}),
        _provenance(all_outcomes),
    ]
    tables = [table for table in tables if len(table.rows) > 1]
    with write_whole(folder / "tables.md") as file:
        file.write("\n".join([_INTRODUCTION, *(table.markdown() for table in tables)]))
    with write_whole(folder / "tables.tex") as file:
        file.write("\n".join(table.latex() for table in tables))
