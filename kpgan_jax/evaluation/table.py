"""A report as text."""

from kpgan_jax.evaluation.metrics import Scores
from kpgan_jax.evaluation.omissions import PredictionReason, RecordReason, in_words
from kpgan_jax.evaluation.report import Report
from kpgan_jax.evaluation.scoring import KINDS, Kind

_COLUMNS = {
    "f1@5": "F1@5", "f1@10": "F1@10", "f1@m": "F1@M", "f1@o": "F1@O", "recall@10": "R@10", "recall@50": "R@50",
    "map@5": "MAP@5", "ndcg@5": "nDCG@5", "alpha_ndcg@5": "a-nDCG@5",
}  # fmt: skip


def _heading(report: Report) -> str:
    heading = f"{report['data']}: {report['documents']} documents"
    if "runs" in report:
        heading += f", mean and standard deviation of {report['runs']} runs"
    if "baseline_runs" in report:
        heading += f", against the mean of {report['baseline_runs']} baseline runs"
    return heading


def _omission_lines(report: Report) -> list[str]:
    lines = []
    for subject, counts in report["left_out"].items():
        if words := in_words(counts, RecordReason if subject == "records" else PredictionReason):
            lines.append(f"{subject.replace('_', ' ')} left out: {words}")
    return lines


def _row(label: str, scores: Scores) -> str:
    cells = [100 * scores[name] for name in _COLUMNS] + [scores["count_mae"]]
    return f"{label:7}" + "".join(f"{cell:9.2f}" for cell in cells)


def _interval_line(report: Report, kind: Kind, name: str) -> str:
    low, high = report["intervals"][kind][name]
    line = f"{kind:8}{_COLUMNS[name]} {100 * report[kind][name]:6.2f} [{100 * low:5.2f}, {100 * high:5.2f}]"
    if "baseline" not in report:
        return line
    other = report["baseline"][kind][name]
    low, high = other["interval"]
    line += f"  baseline {100 * other['score']:5.2f}  difference {100 * other['difference']:+6.2f}"
    return f"{line} [{100 * low:+6.2f}, {100 * high:+6.2f}]  p = {other['p']:.3f}"


def _uncertainty_lines(report: Report) -> list[str]:
    heading = f"95% intervals from {report['bootstrap']} resampled sets"
    if "runs" in report or "baseline_runs" in report:
        heading += ", and from the spread of the runs"
    return [heading, *(_interval_line(report, kind, name) for kind in KINDS for name in ("f1@5", "f1@m"))]


def format_report(report: Report) -> str:
    """A table of scores x 100, and of the mean error in the number of phrases."""
    titles = " " * 7 + "".join(f"{title:>9}" for title in (*_COLUMNS.values(), "MAE"))
    lines = [_heading(report), *_omission_lines(report), report["signature"], titles]
    for kind in KINDS:
        lines.append(_row(kind, report[kind]))
        if "std" in report:
            lines.append(_row("  std", report["std"][kind]))
    if "intervals" in report:
        lines += _uncertainty_lines(report)
    return "\n".join(lines)
