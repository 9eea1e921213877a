from pathlib import Path, PurePosixPath
from types import SimpleNamespace

import numpy as np
import pytest

from kpgan_jax import Config, KpganError, evaluate, export, load, read, recipe, train


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: recipe(mle_epoch=1), "recipe has no keyword mle_epoch; did you mean mle_epochs"),
        (lambda: Config(mle_epoch=1), "Config has no keyword mle_epoch; did you mean mle_epochs"),
        (lambda: Config(seed="1"), "seed must be int"),
        (lambda: evaluate([]), "data names no data set"),
        (lambda: load(iteraton=1), "did you mean iteration"),
        (lambda: export("a", "b", quantize=True), "did you mean quantise"),
        (lambda: read("a", title_col="x"), "did you mean title_column"),
        (lambda: evaluate("a", topk=5), "did you mean top_k"),
        (lambda: evaluate("a", zzz=5), "evaluate has no keyword zzz$"),
        (lambda: evaluate("a", top_k="5"), "top_k must be int or None; got '5'"),
        (lambda: evaluate("a", top_k=2.5), "top_k must be int"),
        (lambda: evaluate("a", top_k=True), "top_k must be int"),
        (lambda: evaluate("a", top_k=np.float32(2)), "top_k must be int"),
        (lambda: evaluate("a", mean="no"), "mean must be bool"),
        (lambda: evaluate("a", protocol=["chan"]), "protocol must be str"),
        (lambda: evaluate("a", 3), "model must be a loaded model or a path or None; got 3"),
        (lambda: evaluate(3), "data must be a path, records or a list of data sets; got 3"),
        (lambda: evaluate(True), "data must be a path or records; got True"),
        (lambda: evaluate("a", predictions=3), "predictions must be a path, a frame or a list"),
        (lambda: evaluate(), "evaluate: missing a required argument: 'data'"),
        (lambda: load(3), "model must be a path or None; got 3"),
        (lambda: load(iteration="1"), "iteration must be int"),
        (lambda: load("a", 1, True, 4), "load: too many positional arguments"),
        (lambda: export("a", None), "output must be a path"),
        (lambda: train("catseq"), "config must be a Config, which kpgan_jax.recipe makes; got 'catseq'"),
        (lambda: read(b"a"), "data must be a path"),
        (lambda: read("a", title_column=3), "title_column must be str or None; got 3"),
        (lambda: read("a", skip_bad_records="false"), "skip_bad_records must be bool"),
        (lambda: recipe(3), "name must be str"),
        (lambda: recipe(seed=True), "seed must be int"),
        (lambda: recipe(seed=Path("a")), "seed must be int"),
        (lambda: recipe(init_from=3), "init_from must be str"),
    ],
)
def test_a_wrong_keyword_or_type_is_refused_at_the_call(call, message):
    with pytest.raises(KpganError, match=message):
        call()


def test_numpy_scalars_and_path_objects_are_stored_as_plain_values():
    given = {"seed": np.int64(3), "dropout": np.float32(0.5), "rescore": np.False_, "workdir": PurePosixPath("a")}
    stored = [getattr(recipe(**given), name) for name in given]
    assert [(value, type(value)) for value in stored] == [(3, int), (0.5, float), (False, bool), ("a", str)]


def test_paths_may_come_from_any_ordered_iterable(write, tmp_path):
    write("gold.jsonl", [{"text": "a b", "keyphrases": ["a"]}])
    files = np.array([write("found.txt", "a;b")])
    (report,) = evaluate(tmp_path.glob("*.jsonl"), predictions=files, top_k=np.int64(1))
    assert report["all"]["f1@m"] == 1 and "top_k:1|" in report["signature"]


@pytest.mark.parametrize(("role", "keyword"), [("model", "iteration"), ("baseline", "baseline_iteration")])
def test_an_iteration_of_a_loaded_model_is_refused_rather_than_ignored(role, keyword):
    with pytest.raises(KpganError, match=f"{role} is loaded already"):
        evaluate("a", **{role: SimpleNamespace(predict=list), keyword: 1})
