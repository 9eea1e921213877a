"""What the benchmark times. Each workload sets itself up and returns a function that does the work once."""

import json
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import jax
import numpy as np

from kpgan_jax import devices, load, recipe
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


def _write_records(path: Path, records: Iterator[dict[str, Any]]) -> str:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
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


def evaluation(job: Job) -> Work:
    """The binary, start-up included, on predictions that are half right."""
    documents = list(_repeated(job))
    gold = ({"title": item.title, "abstract": item.body, "keyphrases": item.keyphrases} for item in documents)
    guesses = ({"keyphrases": [*(item.keyphrases or ())[::2], *item.body.split()[:3]]} for item in documents)
    data, predictions = (_write_records(job.scratch / name, side) for name, side in (("a", gold), ("b", guesses)))
    return _binary("evaluate", f"--data={data}", f"--predictions={predictions}")


def _unlabelled(job: Job) -> list[dict[str, Any]]:
    return [{"title": document.title, "abstract": document.body} for document in _repeated(job)]


def prediction(job: Job) -> Work:
    """The bundled model, from raw text to results."""
    return partial(load().predict, _unlabelled(job))


def prediction_binary(job: Job) -> Work:
    data = _write_records(job.scratch / "papers.jsonl", iter(_unlabelled(job)))
    return _binary("predict", f"--input={data}", "--format=jsonl")


def hardware() -> str:
    return f"{devices.describe()}, {devices.operand_type('auto')}"


WORKLOADS: dict[str, Callable[[Job], Work]] = {
    **{work.__name__: work for work in (preparation, mle, discriminator, reward, policy_gradient, evaluation)},
    **{work.__name__: work for work in (prediction, prediction_binary)},
    **{decoding: partial(_decoding, decoding) for decoding in DECODINGS},
}
