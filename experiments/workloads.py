"""What the benchmark times. Each workload sets itself up and returns a function that does the work once."""

import io
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

import jax
import numpy as np

from experiments.saving import SAVERS, Paper, Papers
from kpgan_jax import evaluate, export, load, read, recipe, train
from kpgan_jax.bert.loading import find_bert
from kpgan_jax.bert.pieces import BertInputs
from kpgan_jax.config import Config
from kpgan_jax.config.flat import Settings
from kpgan_jax.config.sections import DECODINGS, DecodingSettings
from kpgan_jax.data.batches import round_up
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.documents import Document
from kpgan_jax.data.ragged import Ints
from kpgan_jax.data.schedule import Schedule
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.features.vocabulary import Vocabulary
from kpgan_jax.formats.readers import read_documents
from kpgan_jax.formats.writers import WRITERS
from kpgan_jax.locations.lookup import locate
from kpgan_jax.ops.bert_kernels import round_kernels
from kpgan_jax.pipeline.building import build_generator, initial_generator
from kpgan_jax.pipeline.stages import Pipeline
from kpgan_jax.preparation.corpora import prepare
from kpgan_jax.rewards.bert_lists import BertListReward
from kpgan_jax.rewards.reward import BertFolders, Returns, RewardContext
from kpgan_jax.rewards.reward_model import Objective
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params
from kpgan_jax.storage.iterations import Validation
from kpgan_jax.training.d_steps import d_phase
from kpgan_jax.training.g_steps import g_phase
from kpgan_jax.training.mle import mle_phase
from kpgan_jax.training.phase import Phase
from kpgan_jax.training.state import initial_state

Work = Callable[[], object]
Call = Callable[..., object]  # a public function, or its binary with start-up included; both take the same names


@dataclass(frozen=True)
class Job:
    """What a workload gets: labelled DATA, how many documents to use, an empty folder, and settings of the recipe."""

    data: str
    documents: int
    scratch: Path
    overrides: Settings


def _repeated(job: Job) -> Iterator[Document]:
    usable = (document for document in read_documents(locate(job.data, "train")) if document.keyphrases)
    return islice(cycle(usable), job.documents)


def _catseq(job: Job) -> tuple[Config, RewardContext]:
    """An untrained generator with all 50,002 words. It almost never ends a list, so decoding takes all 60 steps."""
    config = recipe("catseq", train=job.data, valid=job.data, remove_duplicates=False, **job.overrides)
    found = prepare(config).vocabulary.words
    size = config.vocabulary_size
    unused = [f"unused-{index}" for index in range(len(found), size)]
    data = prepare(config, Vocabulary([*found, *unused], size))
    data = replace(data, train=data.train.take(np.arange(job.documents) % len(data.train)))
    generator, _ = build_generator(config, data.vocabulary)
    pipeline = Pipeline(generator, initial_generator(generator, 0), DecodingSettings.of(config))
    return config, RewardContext(data, pipeline, lambda name, compute: compute())


def _not_validated(params: Params) -> Validation:
    return Validation()


def _epoch(phase: Phase, params: Params) -> Work:
    state = initial_state(phase.optimiser, params)

    def work() -> None:
        nonlocal state
        for step in range(phase.schedule.steps_per_epoch):
            state, _ = phase.step(state, step)
        jax.block_until_ready(state)

    return work


def mle(job: Job) -> Work:
    """An epoch of catSeq."""
    config, (data, pipeline, _) = _catseq(job)
    return _epoch(mle_phase(config, config, pipeline.generator, data, _not_validated), pipeline.params)


def compact_mle(job: Job) -> Work:
    """An epoch of the bundled model, in the batches of its recipe."""
    model = load()
    config = replace(model.config, train=job.data, valid=job.data, remove_duplicates=False, **job.overrides)
    data = prepare(config, model.vocabulary)
    generator, featurise = build_generator(config, data.vocabulary)
    data = replace(data, train=featurise(data.train.take(np.arange(job.documents) % len(data.train))))
    return _epoch(mle_phase(config, config, generator, data, _not_validated), model.params)


def policy_gradient(job: Job) -> Work:
    """Rollouts and update. The reward costs nothing here; `reward` times BERT's."""
    config, context = _catseq(job)

    def returns_of(rows: Ints, rollouts: Rollouts) -> Returns:
        return Returns.of_scores(rollouts.ids[..., 0] % 2)

    return _epoch(g_phase("g", config, config, context, returns_of, _not_validated), context.pipeline.params)


class _BertOnGold(BertListReward):
    """Reads two passages per document, with no generator to time: its keyphrases, and the same less the first."""

    def __init__(self, config: Config, train: Corpus) -> None:
        folder = find_bert(config.bert)
        self.build(config, 0, BertFolders(folder, folder))
        pairs = []
        for row in range(len(train)):
            gold = train.gold(row)
            pairs.append(self.pieces.passages(train.source_tokens(row), [gold, gold[1:]]))
        pairs.sort(key=lambda pair: pair[0].length)
        self.passages = [passage for pair in pairs for passage in pair]

    def objective(self, context: RewardContext, params: Params, schedule: Schedule) -> Objective:
        size = 2 * schedule.batch_size

        def batch(step: int) -> tuple[BertInputs]:
            passages = self.passages[step * size : (step + 1) * size]
            return (devices.shard(self.pieces.pad(passages, round_up(size, 2 * devices.count()))),)

        return super().objective(context, params, schedule)._replace(batch=batch)


def discriminator(job: Job) -> Work:
    """An epoch of BERT's d-steps."""
    config, context = _catseq(job)
    model = _BertOnGold(config, context.data.train)
    phase, objective = d_phase("d", config, config.seed, model, context, model.initial_params())
    return _epoch(phase, objective.params)


def reward(job: Job) -> Work:
    """BERT's scores of two lists per document."""
    config, context = _catseq(job)
    model = _BertOnGold(config, context.data.train)
    rounded = round_kernels(model.initial_params(), context.pipeline.generator.dtype)
    return partial(model.passage_scores, rounded, model.passages)


def _decoding(decoding: str, job: Job) -> Work:
    _, context = _catseq(job)
    return partial(context.pipeline.with_decoding(decoding).generate, context.data.train)


def _write_records(path: Path, records: Papers) -> str:
    SAVERS["jsonl"](records, path)
    return str(path)


def preparation(job: Job) -> Work:
    """Reading, tokenising and removing duplicates, on the data repeated with changes.

    Every other document only loses a word, which leaves a near duplicate of its earlier copies. In the rest a third of
    the words are replaced, which makes a new document.
    """
    chance = random.Random(0)
    words: list[str] = []

    def changed(index: int, document: Document) -> Paper:
        body = document.body.split()
        if index < 5000:
            words.extend(body)
        if index % 2:
            body = [chance.choice(words) if chance.random() < 1 / 3 else word for word in body]
        else:
            body = body[1:]
        title = " ".join([document.title or "", *chance.choices(words, k=3)])
        return {"title": title, "abstract": " ".join(body), "keyphrases": document.keyphrases}

    path = _write_records(job.scratch / "train.jsonl", (changed(*item) for item in enumerate(_repeated(job))))
    return partial(prepare, recipe("catseq", train=path))


def _run_binary(name: str, **options: object) -> None:
    flags = [f"--{key}={value}" for key, value in options.items()]
    subprocess.run([sys.executable, "-m", f"kpgan_jax.cli.{name}", *flags], check=True, capture_output=True)


def _labelled(job: Job) -> list[Paper]:
    return [{"title": item.title, "abstract": item.body, "keyphrases": item.keyphrases} for item in _repeated(job)]


def _evaluation(call: Call, job: Job) -> Work:
    """Scores predictions that are half right."""
    gold = _labelled(job)
    guesses = ({"keyphrases": [*item["keyphrases"][::2], *item["abstract"].split()[:3]]} for item in gold)
    data = _write_records(job.scratch / "a", gold)
    predictions = _write_records(job.scratch / "b", guesses)
    return partial(call, data=data, predictions=predictions)


def _train_with(**settings: Any) -> object:
    return train(recipe(**settings))


def _fine_tuning(call: Call, job: Job) -> Work:
    """Fine-tunes the bundled model, in a new workdir each time."""
    data = _write_records(job.scratch / "train.jsonl", _labelled(job))
    runs = count()
    return lambda: call(init_from="bundled", train=data, workdir=job.scratch / f"run{next(runs)}")


def _export(call: Call, job: Job) -> Work:
    runs = count()
    return lambda: call(model="bundled", output=job.scratch / f"model{next(runs)}")


def _reading(ending: str, job: Job) -> Work:
    path = job.scratch / f"papers.{ending}"
    SAVERS[ending](_labelled(job), path)
    return lambda: sum(1 for _ in read(path))


def _writing(name: str, job: Job) -> Work:
    results = list(load().stream(islice(_repeated(job), 256)))
    return lambda: WRITERS[name](islice(cycle(results), job.documents), io.StringIO())


def _unlabelled(job: Job) -> list[Paper]:
    return [{"title": document.title, "abstract": document.body} for document in _repeated(job)]


def prediction(job: Job) -> Work:
    """The bundled model, from raw text to results."""
    return partial(load().predict, _unlabelled(job))


def prediction_binary(job: Job) -> Work:
    """`kpgan-predict` with the bundled model, start-up included."""
    data = _write_records(job.scratch / "papers.jsonl", _unlabelled(job))
    return partial(_run_binary, "predict", input=data, format="jsonl")


def hardware() -> str:
    """The devices and the operand type, in words."""
    return f"{devices.describe()}, {devices.operand_type('auto')}"


WORKLOADS: dict[str, Callable[[Job], Work]] = {
    "preparation": preparation,
    "mle": mle,
    "compact_mle": compact_mle,
    "discriminator": discriminator,
    "reward": reward,
    "policy_gradient": policy_gradient,
    "prediction": prediction,
    "prediction_binary": prediction_binary,
    "evaluation": partial(_evaluation, evaluate),
    "evaluation_binary": partial(_evaluation, partial(_run_binary, "evaluate")),
    "fine_tuning": partial(_fine_tuning, _train_with),
    "fine_tuning_binary": partial(_fine_tuning, partial(_run_binary, "train")),
    "export": partial(_export, export),
    "export_binary": partial(_export, partial(_run_binary, "export")),
    **{f"read_{ending}": partial(_reading, ending) for ending in SAVERS},
    **{f"write_{name}": partial(_writing, name) for name in WRITERS},
    **{decoding: partial(_decoding, decoding) for decoding in DECODINGS},
}
