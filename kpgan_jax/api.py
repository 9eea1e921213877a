"""The Python interface. JAX is imported only by the calls that need it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Protocol, runtime_checkable

from kpgan_jax.arguments import checked, require_keywords
from kpgan_jax.config import Config
from kpgan_jax.config.sections import Columns
from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Prediction
from kpgan_jax.errors import KpganError, UsageError, require_at_least, require_choice
from kpgan_jax.evaluation.alignment import GoldSet
from kpgan_jax.evaluation.predictions import read_predictions
from kpgan_jax.evaluation.protocols import PROTOCOLS
from kpgan_jax.evaluation.report import Report, ScoredSet, build_report, require_scorable, score_set
from kpgan_jax.formats.readers import Reading, read_documents
from kpgan_jax.locations.lookup import locate
from kpgan_jax.recipes import RECIPES, for_fine_tuning, override
from kpgan_jax.runtime.files import at_home
from kpgan_jax.runtime.tuning import set_xla_flags, tune_process

if TYPE_CHECKING:
    from kpgan_jax.pipeline.model import Model
    from kpgan_jax.rewards.discriminator import Discriminator
    from kpgan_jax.rewards.reward import Reward

_DRAWS = 2000


@runtime_checkable
class Predictor(Protocol):
    """What `evaluate` needs of a `Model`, whose own class cannot be named without importing JAX."""

    def predict(self, texts_or_records: Any, top_k: int | None, decoding: str | None) -> list[Prediction]:
        """One result per input, in order."""


Place = Annotated[str | Path, "a path"]  # or whatever else names DATA or a MODEL
Places = Place | Iterable[Place]
System = Annotated[Predictor, "a loaded model"] | Place


def recipe(name: str | None = None, **overrides: Any) -> Config:
    """The named recipe's configuration, with any setting overridden.

    With no name it is `default`, or with `init_from` that model's own settings, adapted to fine-tuning.
    `train`, `valid`, `test` and `unlabelled` take a path, or records in memory as `Model.predict` does.
    """
    require_keywords("recipe", overrides, Config.names())
    if not isinstance(name, str | None):
        raise UsageError(f"name must be str or None; got {name!r}")
    origin = Config(init_from=overrides.get("init_from")).init_from
    if name is None and origin:
        set_xla_flags()
        from kpgan_jax.storage.models import open_model

        return override(for_fine_tuning(open_model(origin).config), overrides)
    require_choice("recipe", name or "default", list(RECIPES))
    return override(RECIPES[name or "default"], overrides)


def fit(config: Config, reward: "Reward | type[Reward] | None" = None) -> Path:
    """Trains in `config.workdir`, or resumes there, and returns that folder."""
    tune_process()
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
    """The documents of any DATA, for a model's `predict` or `stream`. `columns` are as for `evaluate`."""
    return read_documents(locate(os.fspath(data), split), Columns(**columns))


def _names(paths: Places) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]


def _require_files(role: str, predictions: Places | None, sets: int, *others: object) -> None:
    if predictions is not None and any(other is not None for other in others):
        raise KpganError(f"{role} cannot be combined with that system's model, iteration or decoding")
    if predictions is not None and len(_names(predictions)) != sets:
        raise KpganError(f"{role}: give one prediction file per data set; got {len(_names(predictions))} for {sets}")


def _require_loadable(role: str, system: System | None, iteration: int | None) -> None:
    if iteration is not None and isinstance(system, Predictor):
        raise KpganError(f"{role} is loaded already, so its iteration cannot be chosen; give its workdir instead")


def _read_gold(name: str, columns: Columns) -> GoldSet:
    reading = read_documents(locate(name, "test"), columns)
    documents = list(reading)
    return GoldSet(name, documents, columns, len(reading.skipped))


def _predict_labelled(
    model: Predictor, documents: Sequence[Document], top_k: int | None, decoding: str | None
) -> list[Sequence[str]]:
    """A list per document. The model is spared those that will be left out."""
    rows = [row for row, document in enumerate(documents) if document.keyphrases]
    results = model.predict([documents[row] for row in rows], top_k, decoding)
    texts: list[Sequence[str]] = [()] * len(documents)
    for row, result in zip(rows, results, strict=True):
        texts[row] = [phrase.text for phrase in result.keyphrases]
    return texts


@checked(Columns)
def evaluate(
    data: Places,
    model: System | None = None,
    *,
    iteration: int | None = None,
    rescore: bool = True,
    predictions: Places | None = None,
    prediction_separator: str | None = None,
    protocol: str = "chan",
    gold_stemmed: bool | None = None,
    top_k: int | None = None,
    decoding: str | None = None,
    baseline: System | None = None,
    baseline_iteration: int | None = None,
    baseline_predictions: Places | None = None,
    bootstrap: int | None = None,
    mean: bool = False,
    **columns: Any,
) -> list[Report]:
    """One report per data set, and with `mean` one of their mean, for a model or for a prediction file per data set.

    `bootstrap` draws add confidence intervals. A baseline adds paired tests; `baseline_iteration` alone names another
    iteration of `model`. `columns` are `id_column`, `title_column`, `abstract_column`, `keyphrase_column`,
    `keyphrase_separator`, `encoding` and `skip_bad_records`.
    """
    require_choice("protocol", protocol, PROTOCOLS)
    require_at_least("top_k", top_k, 1)
    require_at_least("bootstrap", bootstrap, 100)
    if not (names := _names(data)):
        raise KpganError("data names no data set")
    _require_files("predictions", predictions, len(names), model, iteration, decoding)
    _require_files("baseline_predictions", baseline_predictions, len(names), baseline, baseline_iteration)
    _require_loadable("model", model, iteration)
    _require_loadable("baseline", baseline, baseline_iteration)
    if prediction_separator is not None and predictions is None and baseline_predictions is None:
        raise KpganError("prediction_separator needs predictions or baseline_predictions")
    if baseline is None and baseline_iteration is not None:
        if not isinstance(baseline := model, str | Path):
            raise KpganError("baseline_iteration needs a workdir, as baseline or as model")
    conventions = PROTOCOLS[protocol]
    sets = [_read_gold(name, Columns(**columns)) for name in names]
    for gold in sets:
        require_scorable(gold.name, gold.documents, conventions)

    def score_system(system: System | None, number: int | None, files: Places | None) -> list[ScoredSet]:
        outputs: Iterable[Sequence[Sequence[str]]]
        if files is not None:
            pairs = zip(_names(files), sets, strict=True)
            outputs = (read_predictions(file, gold, prediction_separator) for file, gold in pairs)
        else:
            loaded = load(system, number, rescore) if isinstance(system, str | Path | None) else system
            outputs = (_predict_labelled(loaded, gold.documents, top_k, decoding) for gold in sets)
        return [
            score_set(gold.name, gold.documents, texts, conventions, gold_stemmed, top_k, gold.unreadable)
            for gold, texts in zip(sets, outputs, strict=True)
        ]

    ours = score_system(model, iteration, predictions)
    theirs = []
    if baseline is not None or baseline_predictions is not None:
        theirs = score_system(baseline, baseline_iteration, baseline_predictions)
    groups: list[slice] = [slice(index, index + 1) for index in range(len(names))]
    if mean and len(names) > 1:
        groups.append(slice(None))
    draws = bootstrap or (_DRAWS if theirs else 0)
    return [build_report(ours[group], theirs[group], conventions, draws) for group in groups]
