"""From the DATA that a configuration names to the corpora that are trained and validated on."""

import hashlib
import json
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from kpgan_jax.config import Config
from kpgan_jax.data.corpus import SEP_ID, Corpus, as_lone_phrases, encode_documents, merge_blocks
from kpgan_jax.data.documents import Document
from kpgan_jax.data.duplicates import find_duplicates
from kpgan_jax.data.fields import Columns
from kpgan_jax.data.locations import STANDARD_INPUT, Location, locate, with_labels
from kpgan_jax.data.ragged import Ints, Ragged
from kpgan_jax.data.readers import read_documents
from kpgan_jax.data.vocabulary import Vocabulary, build_vocabulary, renumber
from kpgan_jax.errors import KpganError
from kpgan_jax.files import cache_folder, write_whole

SAMPLE = Path(__file__).parents[1] / "sample"
_TEST, _VALID, _TRAIN, _UNLABELLED, _DUPLICATE, _UNLABELLED_DUPLICATE = range(6)


@dataclass(frozen=True)
class PreparedData:
    vocabulary: Vocabulary
    train: Corpus
    valid: Corpus
    counts: dict[str, int]  # what became of the training records
    unlabelled: Corpus | None = None

    @property
    def rewarded(self) -> Corpus:
        """The documents of the g-steps."""
        return self.unlabelled or self.train

    def fingerprint(self) -> str:
        digest = hashlib.sha256("\n".join(self.train.words).encode())
        for corpus in filter(None, (self.train, self.valid, self.unlabelled)):
            digest.update(corpus.sources.values.data)
            digest.update(corpus.targets.values.data)
        return digest.hexdigest()[:16]


def columns_of(config: Config) -> Columns:
    return Columns._make(getattr(config, name) for name in Columns._fields)


def _encode(files: Sequence[list[Location]], config: Config) -> tuple[Corpus, Ints]:
    """The test, validation, training and unlabelled documents in one corpus, and the role of each."""
    roles: list[int] = []
    is_titled: list[bool] = []

    def documents() -> Iterator[Document]:
        for role, locations in enumerate(files):
            for document in read_documents(locations, columns_of(config)):
                roles.append(role)
                is_titled.append(document.title is not None)
                document = document.with_guessed_title() if config.guess_titles else document
                yield replace(document, keyphrases=()) if role in (_TEST, _UNLABELLED) else document

    progress = tqdm(documents(), "reading", unit=" documents", disable=None, leave=False)
    corpus = encode_documents(
        progress, max_phrase_tokens=config.max_phrase_tokens, source_spelling=config.source_spelling
    )
    titled = replace(corpus, title_lengths=corpus.title_lengths * is_titled)  # equal openings make no duplicates
    duplicates = config.remove_duplicates and find_duplicates(titled, roles.count(_TEST) + roles.count(_VALID))
    return corpus, np.array(roles, int) + (_DUPLICATE - _TRAIN) * duplicates


def _cache_key(files: Sequence[list[Location]], config: Config) -> str:
    """Covers the bytes of the data and of the code that reads them, so that no entry can go stale."""
    package = Path(__file__).parents[1]
    code = sorted(str(path) for folder in ("text", "data") for path in (package / folder).rglob("*.py"))
    groups = [[file.path for part in group for file in with_labels(part)] for group in files]
    settings = config.max_phrase_tokens, config.source_spelling, config.remove_duplicates, config.guess_titles
    digest = hashlib.sha256(
        repr((settings, columns_of(config), [file.ending for group in files for file in group])).encode()
    )
    for index, paths in enumerate((code, *groups)):
        for path in paths:
            with open(path, "rb") as file:
                digest.update(f"{index}{hashlib.file_digest(file, 'sha256').hexdigest()}".encode())
    return digest.hexdigest()


def _encode_cached(files: Sequence[list[Location]], config: Config) -> tuple[Corpus, Ints]:
    folder = cache_folder("prepared")
    streamed = any(file.path == STANDARD_INPUT or not Path(file.path).is_file() for group in files for file in group)
    if folder is None or streamed:
        return _encode(files, config)
    path = folder / f"{_cache_key(files, config)}.npz"
    try:
        with np.load(path) as stored:
            words, sources, source_lengths, titles, targets, target_lengths, roles = stored.values()
        sides = Ragged(sources, source_lengths), Ragged(targets, target_lengths)
        return Corpus(json.loads(words.tobytes()), sides[0], titles, sides[1]), roles
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        corpus, roles = _encode(files, config)
    words = np.frombuffer(json.dumps(corpus.words).encode(), np.uint8)
    with write_whole(path, binary=True) as file:
        sources, targets = corpus.sources, corpus.targets
        np.savez(
            file, words, sources.values, sources.lengths, corpus.title_lengths, targets.values, targets.lengths, roles
        )
    return corpus, roles


def _choose_rows(corpus: Corpus, roles: Ints, config: Config) -> tuple[Ints, Ints, dict[str, int]]:
    merged = merge_blocks(corpus.targets)
    phrases = np.add.reduceat(merged.values == SEP_ID, merged.starts) + (merged.lengths > 1)
    empty, unlabelled = corpus.sources.lengths == 1, phrases == 0
    train = np.isin(roles, (_TRAIN, _DUPLICATE))
    counts = {"read": int(train.sum())}
    for cause, dropped in {
        "empty": empty,
        "duplicates": roles == _DUPLICATE,
        "without keyphrases": unlabelled,
        "over max_source_tokens": corpus.sources.lengths - 1 > config.max_source_tokens,
        "over max_phrases": phrases + config.separate_absent > config.max_phrases,
    }.items():
        counts[cause] = int((train & dropped).sum())
        train &= ~dropped
    shuffle = np.random.default_rng(config.seed).permutation
    train_rows = shuffle(np.flatnonzero(train))
    valid_rows = shuffle(np.flatnonzero((roles == _VALID) & ~empty & ~unlabelled))[: config.max_valid_docs]
    if config.valid is None:
        valid_rows, train_rows = np.split(train_rows, [min(max(len(train_rows) // 10, 1), config.max_valid_docs)])
    train_rows = train_rows[: config.max_train_docs]
    return np.sort(train_rows), np.sort(valid_rows), counts | {"train": len(train_rows), "valid": len(valid_rows)}


def _choose_unlabelled(corpus: Corpus, roles: Ints, config: Config) -> Ints:
    tokens = corpus.sources.lengths - 1
    rows = np.flatnonzero((roles == _UNLABELLED) & (tokens > 0) & (tokens <= config.max_source_tokens))
    if config.unlabelled and not len(rows):
        raise KpganError(f"{config.unlabelled}: every document is empty, too long or a duplicate")
    return np.sort(np.random.default_rng(config.seed).permutation(rows)[: config.max_unlabelled_docs])


def describe_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {number}" for name, number in counts.items() if number or name == "read")


def prepare(config: Config, vocabulary: Vocabulary | None = None, grow: bool = False) -> PreparedData:
    """The vocabulary comes from the chosen training documents alone. One that is given stays as it is, or grows."""
    train_name = config.train or str(SAMPLE / "train.jsonl")
    files = (
        [file for name in config.test.split(",") for file in locate(name, "test")] if config.test else [],
        [] if config.valid is None else locate(config.valid, "validation"),
        locate(train_name, "train"),
        [] if config.unlabelled is None else locate(config.unlabelled, "train"),
    )
    corpus, roles = _encode_cached(files, config)
    train_rows, valid_rows, counts = _choose_rows(corpus, roles, config)
    if not len(train_rows):
        raise KpganError(f"{train_name}: no documents are left to train on ({describe_counts(counts)})")
    if not len(valid_rows):
        raise KpganError(f"{config.valid}: no documents with text and keyphrases to validate on")
    if not config.separate_absent:
        corpus = replace(corpus, targets=merge_blocks(corpus.targets))
    if config.lone_phrases:
        corpus = replace(corpus, targets=as_lone_phrases(corpus.targets))
    parts = [train_rows, valid_rows, _choose_unlabelled(corpus, roles, config)]
    corpus = corpus.take(np.concatenate(parts))
    parts = np.split(np.arange(len(corpus)), np.cumsum([len(train_rows), len(valid_rows)]))
    if vocabulary is None or grow:
        vocabulary = build_vocabulary(corpus.take(parts[0]), config, vocabulary)
    train, valid, unlabelled = map(renumber(corpus, vocabulary.words).take, parts)
    counts |= {"unlabelled": len(unlabelled)} if unlabelled else {}
    return PreparedData(vocabulary, train, valid, counts, unlabelled or None)
