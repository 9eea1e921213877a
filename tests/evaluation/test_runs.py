"""Several runs for one data set, and the scores of single documents."""

import csv
import json
import os
from statistics import fmean

import numpy as np
import pytest

from kpgan_jax import UsageError, evaluate
from kpgan_jax.evaluation.table import format_report

GOLD = [{"text": "a b", "keyphrases": ["a"]}] * 100


def run(right):
    """Predictions whose every score is `right` in a hundred."""
    return [["a"]] * right + [["b"]] * (100 - right)


def test_several_files_for_one_set_give_the_mean_and_the_sample_deviation(write):
    data, files = write("gold.jsonl", GOLD), [write(f"{right}.jsonl", run(right)) for right in (40, 50, 60)]
    (report,) = evaluate(data, predictions=files)
    assert (report["runs"], report["documents"]) == (3, 100)
    assert (report["all"]["f1@m"], report["std"]["all"]["f1@m"]) == pytest.approx((0.5, 0.1))
    assert evaluate([data], predictions=files) == evaluate([data], predictions=[files]) == [report]
    assert evaluate(data, predictions=[run(40), files[1], run(60)]) == [report]
    assert "3 runs" in format_report(report) and format_report(report).count("  std") == 3
    assert [("runs" in one, one["all"]["f1@m"]) for one in evaluate([data] * 2, predictions=files[:2])] == [
        (False, pytest.approx(0.4)),
        (False, pytest.approx(0.5)),
    ]


def test_the_deviation_of_a_mean_over_sets_is_that_of_each_seeds_mean():
    *_, mean = evaluate([GOLD, GOLD], predictions=[[run(40), run(60)], [run(60), run(40)]], mean=True)
    assert (mean["all"]["f1@m"], mean["std"]["all"]["f1@m"]) == pytest.approx((0.5, 0))
    with pytest.raises(UsageError, match="same number of runs"):
        evaluate([GOLD, GOLD], predictions=[[run(40), run(60)], run(60)], mean=True)


def test_copies_of_one_run_are_no_more_certain_than_it_is():
    (one,), (three,) = (evaluate(GOLD, predictions=[run(50)] * copies, bootstrap=500) for copies in (1, 3))
    assert three["intervals"]["all"]["f1@m"] == pytest.approx(one["intervals"]["all"]["f1@m"])


def test_a_gain_is_significant_only_if_the_seeds_agree():
    def compared(rights):
        (report,) = evaluate(GOLD, predictions=list(map(run, rights)), baseline_predictions=[run(49), run(51), run(50)])
        assert report["baseline_runs"] == 3 and report["baseline_std"]["all"]["f1@m"] == pytest.approx(0.01)
        return report["baseline"]["all"]["f1@m"]

    steady, erratic = compared([64, 65, 66]), compared([45, 65, 85])
    assert steady["difference"] == pytest.approx(0.15) == erratic["difference"]
    assert steady["p"] < 0.01 and erratic["p"] > 0.2


def test_seeds_of_one_system_seldom_differ_significantly():
    random = np.random.default_rng(0)

    def p_value():
        ours, theirs = ([run(int(random.normal(50, 10))) for _ in range(3)] for _ in range(2))
        (report,) = evaluate(GOLD, predictions=ours, baseline_predictions=theirs, bootstrap=100)
        return report["baseline"]["all"]["f1@m"]["p"]

    assert len([p for p in (p_value() for _ in range(20)) if p < 0.05]) <= 1


def test_each_scored_document_has_a_row_in_each_run(tmp_path):
    gold = [
        {"id": name, "text": "a b", "keyphrases": found} for name, found in (("=1+1", "a"), ("x", ""), ("007", "b"))
    ]
    options = {"predictions": [[["a"], [], ["a"]], [["a"], [], ["b"]]], "baseline_predictions": [[], [], ["b"]]}
    for name in ("scores.jsonl", "scores.CSV"):
        (report,) = evaluate(gold, **options, per_document=tmp_path / name)
    rows = [json.loads(line) for line in (tmp_path / "scores.jsonl").read_text().splitlines()]
    assert [(row["system"], row["run"], row["id"], row["all"]["f1@m"]) for row in rows] == [
        ("system", "predictions[0]", "=1+1", 1),
        ("system", "predictions[0]", "007", 0),
        ("system", "predictions[1]", "=1+1", 1),
        ("system", "predictions[1]", "007", 1),
        ("baseline", "baseline_predictions", "=1+1", 0),
        ("baseline", "baseline_predictions", "007", 1),
    ]
    table = list(csv.DictReader((tmp_path / "scores.CSV").read_text().splitlines()))
    assert [row["id"] for row in table[:2]] == ["'=1+1", "007"]
    assert fmean(float(row["present_recall@5"]) for row in table[:4]) == report["present"]["recall@5"]


def test_the_scores_never_replace_an_input(write, tmp_path):
    data, ours, theirs = write("gold.jsonl", GOLD), write("ours.jsonl", run(1)), write("theirs.jsonl", run(2))
    os.link(data, tmp_path / "link.csv")
    for output in (data, ours, theirs, tmp_path / "link.csv"):
        with pytest.raises(UsageError, match="would overwrite the input"):
            evaluate(data, predictions=ours, baseline_predictions=theirs, per_document=output)
    with pytest.raises(UsageError, match="would overwrite the input"):
        evaluate(data, tmp_path / "run", per_document=write("run/metrics.jsonl", ""))
    for output, message in (("scores.txt", "must end in .csv or .jsonl"), ("none/scores.csv", "folder that exists")):
        with pytest.raises(UsageError, match=message):
            evaluate(data, "a model that is never loaded", per_document=tmp_path / output)
