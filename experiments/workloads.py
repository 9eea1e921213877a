"""What the benchmark times. Each workload sets itself up and returns a function that does the work once."""

import io
import random
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

import jax
import numpy as np

from experiments.saving import SAVERS
from kpgan_jax import devices, evaluate, export, load, read, recipe, train
from kpgan_jax.config import DECODINGS, Config
from kpgan_jax.data.documents import Document
from kpgan_jax.data.locations import locate
from kpgan_jax.data.preparation import PreparedData, prepare
from kpgan_jax.data.readers import read_documents
from kpgan_jax.data.vocabulary import Vocabulary
from kpgan_jax.generation import build_generator, generate, initial_generator
from kpgan_jax.models.bert import find_bert, load_bert
from kpgan_jax.models.bert_kernels import round_kernels
from kpgan_jax.models.generator import Generator
from kpgan_jax.training.g_steps import g_phase
from kpgan_jax.training.list_critic import ListCritic
from kpgan_jax.training.mle import mle_phase
from kpgan_jax.training.phase import Phase
from kpgan_jax.training.state import initial_state
from kpgan_jax.writers import WRITERS

Work = Callable[[], object]


@dataclass(frozen=True)
class Job:
    data: str
    documents: int
    scratch: Path
    overrides: dict[str, Any]


def _repeated(job: Job) -> Iterator[Document]:
    usable = (document for document in read_documents(locate(job.data, "train")) if document.keyphrases)
    return islice(cycle(usable), job.documents)


def _catseq(job: Job) -> tuple[Config, Generator, PreparedData, Any]:
    """An untrained generator with all 50,002 words. It almost never ends a list, so decoding takes all 60 steps."""
    config = recipe("catseq", train=job.data, valid=job.data, remove_duplicates=False, **job.overrides)
    found, size = prepare(config).vocabulary.words, config.vocabulary_size
    data = prepare(config, Vocabulary([*found, *(f"unused-{index}" for index in range(len(found), size))], size))
    data = replace(data, train=data.train.take(np.arange(job.documents) % len(data.train)))
    generator = build_generator(config, data.vocabulary)
    return config, generator, data, initial_generator(generator, 0)


def _epoch(phase: Phase, params: Any) -> Work:
    state = initial_state(phase.optimiser, params)

    def work() -> None:
        nonlocal state
        for step in range(phase.schedule.steps_per_epoch):
            state, _ = phase.step(state, step)
        jax.block_until_ready(state)

    return work


def mle(job: Job) -> Work:
    config, generator, data, params = _catseq(job)
    return _epoch(mle_phase(config, generator, data, dict), params)


def policy_gradient(job: Job) -> Work:
    """Rollouts and update. The reward costs nothing here; `reward` times BERT's."""
    config, generator, data, params = _catseq(job)
    return _epoch(
        g_phase(config, generator, data.train, "g", lambda rows, lists: lists.ids[: len(rows)] % 2, dict), params
    )


def _bert_on_gold(job: Job) -> tuple[ListCritic, Any, list[list[Any]]]:
    """Two passages per document: its keyphrases, and the same less the first."""
    config, generator, data, _ = _catseq(job)
    critic, train = ListCritic(config, generator, data, load_bert(find_bert(config.bert))), data.train
    lists = ((train.source_tokens(row), [train.gold(row), train.gold(row)[1:]]) for row in range(len(train)))
    pairs = sorted((critic.pieces.passages(*both) for both in lists), key=lambda pair: pair[0].length)
    return critic, critic.initial_params(), pairs


def discriminator(job: Job) -> Work:
    critic, params, pairs = _bert_on_gold(job)
    state, size = initial_state(critic.optimiser, params), Config.d_batch_size

    def work() -> None:
        nonlocal state
        for first in range(0, len(pairs), size):
            state, _ = critic.step(state, sum(pairs[first : first + size], []), np.uint32(first))
        jax.block_until_ready(state)

    return work


def reward(job: Job) -> Work:
    critic, params, pairs = _bert_on_gold(job)
    return partial(
        critic.score, round_kernels(params, devices.operand_type(job.overrides["precision"])), sum(pairs, [])
    )


def _decoding(decoding: str, job: Job) -> Work:
    config, generator, data, params = _catseq(job)
    return partial(generate, generator, params, data.train, replace(config, decoding=decoding))


def _write_records(path: Path, records: Iterable[dict[str, Any]]) -> str:
    SAVERS["jsonl"](records, path)
    return str(path)


def preparation(job: Job) -> Work:
    """The data is repeated with changes. Every other document only loses a word, which leaves a near duplicate of its
    earlier copies; in the rest a third of the words are replaced, which makes a new document."""
    chance, words = random.Random(0), list[str]()

    def changed(index: int, document: Document) -> dict[str, Any]:
        body = document.body.split()
        words.extend(body if index < 5000 else ())
        body = [chance.choice(words) if chance.random() < 1 / 3 else word for word in body] if index % 2 else body[1:]
        title = " ".join([document.title or "", *chance.choices(words, k=3)])
        return {"title": title, "abstract": " ".join(body), "keyphrases": document.keyphrases}

    path = _write_records(job.scratch / "train.jsonl", (changed(*item) for item in enumerate(_repeated(job))))
    return partial(prepare, recipe("catseq", train=path))


def _binary(name: str, *flags: str) -> Work:
    return partial(
        subprocess.run, [sys.executable, "-m", f"kpgan_jax.cli.{name}", *flags], check=True, capture_output=True
    )


def _labelled(job: Job) -> list[dict[str, Any]]:
    return [{"title": item.title, "abstract": item.body, "keyphrases": item.keyphrases} for item in _repeated(job)]


def _called(binary: bool, function: Callable[..., object], name: str, **options: Any) -> object:
    """Through Python, or through the binary with start-up included."""
    return _binary(name, *(f"--{key}={value}" for key, value in options.items()))() if binary else function(**options)


def _evaluation(binary: bool, job: Job) -> Work:
    """Of predictions that are half right."""
    gold = _labelled(job)
    guesses = ({"keyphrases": [*item["keyphrases"][::2], *item["abstract"].split()[:3]]} for item in gold)
    data, predictions = (_write_records(job.scratch / name, side) for name, side in (("a", gold), ("b", guesses)))
    return partial(_called, binary, evaluate, "evaluate", data=data, predictions=predictions)


def _fine_tuning(binary: bool, job: Job) -> Work:
    """Of the bundled model, in a new workdir each time."""
    data, runs = _write_records(job.scratch / "train.jsonl", _labelled(job)), count()
    call = partial(_called, binary, lambda **settings: train(recipe(**settings)), "train", init_from="bundled")
    return lambda: call(train=data, workdir=job.scratch / f"run{next(runs)}")


def _export(binary: bool, job: Job) -> Work:
    runs = count()
    return lambda: _called(binary, export, "export", model="bundled", output=job.scratch / f"model{next(runs)}")


def _reading(ending: str, job: Job) -> Work:
    SAVERS[ending](_labelled(job), path := job.scratch / f"papers.{ending}")
    return lambda: sum(1 for _ in read(path))


def _writing(name: str, job: Job) -> Work:
    results = list(load().stream(islice(_repeated(job), 256)))
    return lambda: WRITERS[name](islice(cycle(results), job.documents), io.StringIO())


def _unlabelled(job: Job) -> list[dict[str, Any]]:
    return [{"title": document.title, "abstract": document.body} for document in _repeated(job)]


def prediction(job: Job) -> Work:
    """The bundled model, from raw text to results."""
    return partial(load().predict, _unlabelled(job))


def prediction_binary(job: Job) -> Work:
    data = _write_records(job.scratch / "papers.jsonl", _unlabelled(job))
    return _binary("predict", f"--input={data}", "--format=jsonl")


def hardware() -> str:
    return f"{devices.describe()}, {devices.operand_type('auto')}"


WORKLOADS: dict[str, Callable[[Job], Work]] = {
    **{work.__name__: work for work in (preparation, mle, discriminator, reward, policy_gradient)},
    **{work.__name__: work for work in (prediction, prediction_binary)},
    **{
        name + "_binary" * binary: partial(work, binary)
        for name, work in {"evaluation": _evaluation, "fine_tuning": _fine_tuning, "export": _export}.items()
        for binary in (False, True)
    },
    **{f"read_{ending}": partial(_reading, ending) for ending in SAVERS},
    **{f"write_{name}": partial(_writing, name) for name in WRITERS},
    **{decoding: partial(_decoding, decoding) for decoding in DECODINGS},
}
