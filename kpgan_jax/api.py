"""The Python interface. JAX is imported only by the calls that need it."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from kpgan_jax.arguments import checked, require_keywords
from kpgan_jax.config import Config
from kpgan_jax.config.requests import ListRequest
from kpgan_jax.config.sections import Columns
from kpgan_jax.errors import KpganError, UsageError, require_choice
from kpgan_jax.evaluation.evaluator import Evaluator
from kpgan_jax.evaluation.report import Report
from kpgan_jax.evaluation.systems import NamedSystem, Predictor
from kpgan_jax.formats.readers import Reading, read_documents
from kpgan_jax.locations.lookup import locate
from kpgan_jax.recipes import RECIPES, for_fine_tuning, is_light_fine_tuning, override
from kpgan_jax.runtime.files import at_home
from kpgan_jax.runtime.tuning import set_xla_flags, tune_process

if TYPE_CHECKING:
    from kpgan_jax.pipeline.model import Model
    from kpgan_jax.rewards.discriminator import Discriminator
    from kpgan_jax.rewards.reward import Reward

Place = Annotated[str | Path, "a path"]  # or whatever else names DATA or a MODEL
Data = Annotated[object, "a path or records"]  # no one type covers the frames of every library
System = Annotated[Predictor, "a loaded model"] | Place


def recipe(name: str | None = None, **overrides: object) -> Config:
    """The named recipe's configuration, with any setting overridden.

    With no name it is `default`, or with `init_from` that model's own settings, adapted to fine-tuning.
    `train`, `valid`, `test` and `unlabelled` take a path, or records in memory as `Model.predict` does.
    """
    require_keywords("recipe", overrides, Config.names())
    if not isinstance(name, str | None):
        raise UsageError(f"name must be str or None; got {name!r}")
    places = override(RECIPES["default"], {key: overrides[key] for key in ("init_from", "workdir") if key in overrides})
    if name is None and places.init_from:
        set_xla_flags()
        from kpgan_jax.training.fine_tuning import origin_settings

        return override(for_fine_tuning(origin_settings(places.init_from, places.workdir)), overrides)
    require_choice("recipe", name or "default", list(RECIPES))
    return override(RECIPES[name or "default"], overrides)


def fit(config: Config, reward: "Reward | type[Reward] | None" = None) -> Path:
    """Trains in `config.workdir`, or resumes there, and returns that folder."""
    tune_process(large_buffers=not is_light_fine_tuning(config))
    from kpgan_jax.training import launch

    return launch.train(config, reward).path


@checked()
def train(
    config: Annotated[Config, "a Config, which kpgan_jax.recipe makes"], reward: "Reward | type[Reward] | None" = None
) -> "Model":
    """Trains in `config.workdir`, or resumes there, and returns the best iteration's model.

    A `reward` of your own takes the place of the recipe's discriminator.
    """
    return load(fit(config, reward))


@checked()
def load(model: Place | None = None, iteration: int | None = None, rescore: bool = True) -> "Model":
    """The bundled model, an exported one, or a workdir's best iteration on validation F1 unless one is named.

    Without `rescore`, a per-phrase discriminator is left out of decoding.
    """
    set_xla_flags()
    from kpgan_jax.storage import loading

    return loading.load_model(model, iteration, rescore)


@checked()
def load_discriminator(model: System, iteration: int | None = None) -> "Discriminator":
    """The discriminator that an iteration's generator was trained against, from a workdir or an export that kept it.

    `model` can also be one that is loaded. By default the iteration is that model's, or the one that `load` gives. If
    that is iteration 0, which has no discriminator, it is the last one.
    """
    set_xla_flags()
    from kpgan_jax.storage import loading

    return loading.load_discriminator(model, iteration)


@checked()
def export(
    model: Place | None,
    output: Place,
    iteration: int | None = None,
    rescore: bool = True,
    quantise: bool = False,
    keep_discriminator: bool = False,
) -> None:
    """Writes a new, self-contained folder that `load` opens. `quantise` stores large matrices in 8 bits.

    A discriminator is written if it rescores, or with `keep_discriminator`.
    """
    if (folder := at_home(output)).exists():
        raise KpganError(f"{output} exists already; name a new folder")
    set_xla_flags()
    from kpgan_jax.storage import loading

    loading.export_model(model, folder, iteration, rescore, quantise, keep_discriminator)


@checked(Columns)
def read(data: Place, split: str = "test", **columns: Any) -> Reading:
    """The documents of any DATA, read as they are asked for. `split` chooses among those of a folder or Hub data set.

    `columns` are `id_column`, `title_column`, `abstract_column`, `keyphrase_column`, `keyphrase_separator`, `encoding`
    and `skip_bad_records`, here and wherever else records are read.
    """
    return read_documents(locate(os.fspath(data), split), Columns(**columns))


@checked(Columns)
def evaluate(
    data: Data,
    model: System | None = None,
    *,
    iteration: int | None = None,
    rescore: bool = True,
    predictions: Data | None = None,
    prediction_separator: str | None = None,
    protocol: str = "chan",
    gold_stemmed: bool | None = None,
    top_k: int | None = None,
    decoding: str | None = None,
    absent: int | None = None,
    min_score: float | None = None,
    baseline: System | None = None,
    baseline_iteration: int | None = None,
    baseline_predictions: Data | None = None,
    bootstrap: int | None = None,
    mean: bool = False,
    per_document: Place | None = None,
    **columns: Any,
) -> list[Report]:
    """One report per data set, and with `mean` one of their mean, for a model or for anyone's predictions.

    `data` is a path, records in memory or a list of such sets. `predictions` are a file, results, lists of phrases or
    records, with one such entry per set if `data` is a list. Several runs for one set give means and deviations.

    `bootstrap` draws add confidence intervals. A baseline adds paired tests; `baseline_iteration` alone names another
    iteration of `model`. `per_document` names a .csv or .jsonl file for each document's scores.
    """
    evaluator = Evaluator(
        prediction_separator=prediction_separator,
        protocol=protocol,
        gold_stemmed=gold_stemmed,
        request=ListRequest(top_k, decoding, absent, min_score),
        bootstrap=bootstrap,
        mean=mean,
        per_document=per_document,
        columns=Columns(**columns),
    )
    ours = NamedSystem(model, iteration, predictions)
    theirs = NamedSystem(baseline, baseline_iteration, baseline_predictions)
    return evaluator.evaluate(data, ours, theirs, partial(load, rescore=rescore))


@checked()
def report(workdir: Place, output: Place, examples: Data | None = None) -> None:
    """Writes an HTML page on a run, finished or not: its scores, why it stopped, its curves and example predictions.

    The examples are the first documents of `examples`, a path or records, or else of the embedded sample.
    """
    set_xla_flags()
    from kpgan_jax.reporting.page import write_report

    write_report(at_home(workdir), at_home(output), examples)
