"""Which records are trained and validated on, how many are dropped for what cause, and a warning if that is many."""

import logging
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kpgan_jax.config.sections import DataSettings
from kpgan_jax.data.corpus import SEP_ID, Corpus, merge_blocks
from kpgan_jax.data.ragged import Ints
from kpgan_jax.errors import KpganError

Counts = dict[str, int]
Mask = NDArray[np.bool_]
# For a resumed run. From the counts and the rows of the training records, how surely each was trained on: below zero
# for one that was held out. None where the seed draws the same documents as before.
Familiarity = Callable[[Counts, Ints], NDArray[np.floating] | Ints | None]

TRAINED, HELD_OUT = 1, -1
VALID_DUPLICATES = "validation duplicates of test"
_LARGE_SHARE = 0.1
_logger = logging.getLogger(__name__)


class Role(IntEnum):
    """The setting that names a record's file, in the order of reading."""

    TEST = 0
    VALID = 1
    TRAIN = 2
    UNLABELLED = 3


class Records(NamedTuple):
    """Every record that was read, and for each what choosing among them needs."""

    corpus: Corpus
    roles: Ints
    is_duplicate: Mask
    written_phrases: Ints  # how many keyphrases its file gives it


class Selection(NamedTuple):
    """The rows of the records that a run uses, by purpose."""

    train: Ints
    valid: Ints
    unlabelled: Ints
    counts: Counts
    split: Ints  # for each training record, TRAINED, HELD_OUT or zero


def describe_counts(counts: Counts) -> str:
    """The counts that are not zero, for a message."""
    return ", ".join(f"{name} {number}" for name, number in counts.items() if number or name == "read")


def _drop(kind: str, among: Mask, causes: dict[str, Mask]) -> tuple[Mask, Counts]:
    """What is left, and how many went for each cause. Of several causes the first counts."""
    kept = among.copy()
    counts: Counts = {}
    for cause, dropped in causes.items():
        counts[cause] = int((kept & dropped).sum())
        kept &= ~dropped
    lost = sum(counts.values())
    read = int(among.sum())
    if kept.any() and lost > _LARGE_SHARE * read:
        message = "dropped %d of %d %s documents (%.0f%%): %s"
        _logger.warning(message, lost, read, kind, 100 * lost / read, describe_counts(counts))
    return kept, counts


def _warn_of_dropped_phrases(written: int, kept: int, settings: DataSettings) -> None:
    lost = written - kept
    if lost > _LARGE_SHARE * written:
        _logger.warning(
            "dropped %d of %d training keyphrases (%.0f%%), which exceed max_phrase_tokens=%d, repeat another or hold "
            "no word. If whole lists were read as one phrase, set keyphrase_separator",
            lost,
            written,
            100 * lost / written,
            settings.max_phrase_tokens,
        )


def _split(
    shuffled: Ints, familiarity: NDArray[np.floating] | Ints | None, settings: DataSettings
) -> tuple[Ints, Ints]:
    """The rows to train on, and those to hold out for validation."""
    held_out = 0
    if settings.valid is None:
        held_out = min(max(len(shuffled) // 10, 1), settings.max_valid_docs)
    if familiarity is None:
        return shuffled[held_out:][: settings.max_train_docs], shuffled[:held_out]
    trained = len(shuffled[held_out:][: settings.max_train_docs])
    most_familiar_first = np.argsort(-familiarity, kind="stable")
    others = np.sort(most_familiar_first[trained:])
    others = others[np.argsort(familiarity[others] >= 0, kind="stable")]
    return shuffled[most_familiar_first[:trained]], shuffled[others[:held_out]]


def _unlabelled_rows(records: Records, causes: dict[str, Mask], settings: DataSettings, seed: int) -> Ints:
    kept, _ = _drop("unlabelled", records.roles == Role.UNLABELLED, causes)
    if settings.unlabelled and not kept.any():
        raise KpganError(f"{settings.unlabelled}: every document is empty, too long or a duplicate")
    return np.random.default_rng(seed).permutation(np.flatnonzero(kept))[: settings.max_unlabelled_docs]


def _count_phrases(corpus: Corpus) -> Ints:
    merged = merge_blocks(corpus.targets)
    separators = np.add.reduceat(merged.values == SEP_ID, merged.starts)
    return separators + np.where(merged.lengths > 1, 1, 0)


def select(records: Records, settings: DataSettings, seed: int, familiarity: Familiarity | None = None) -> Selection:
    """Drops what cannot be used, and draws the subsets by the seed."""
    tokens = records.corpus.sources.lengths - 1
    phrases = _count_phrases(records.corpus)
    targets = phrases + 1 if settings.separate_absent else phrases  # <peos> takes a phrase's place
    empty = {"empty": tokens == 0}
    duplicates = {"duplicates": records.is_duplicate}
    bare = {"without keyphrases": phrases == 0}
    long = {"over max_source_tokens": tokens > settings.max_source_tokens}
    many = {"over max_phrases": targets > settings.max_phrases}

    is_train = records.roles == Role.TRAIN
    _warn_of_dropped_phrases(int(records.written_phrases[is_train].sum()), int(phrases[is_train].sum()), settings)
    usable, dropped = _drop("training", is_train, empty | duplicates | bare | long | many)
    counts = {"read": int(is_train.sum())} | dropped
    shuffle = np.random.default_rng(seed).permutation
    read = np.flatnonzero(is_train)
    shuffled = shuffle(np.flatnonzero(usable))
    known = familiarity(counts, read) if familiarity else None
    if known is not None:
        known = known[np.searchsorted(read, shuffled)]
    train, valid = _split(shuffled, known, settings)
    split = np.select([np.isin(read, train), np.isin(read, valid)], [TRAINED, HELD_OUT]).astype(np.int8)

    if settings.valid is not None:
        is_valid = records.roles == Role.VALID
        usable, dropped = _drop("validation", is_valid, empty | bare | {"duplicates of test": records.is_duplicate})
        # Drawn before the duplicates go, so that a test set changes the subset no more than it must.
        valid = shuffle(np.flatnonzero(is_valid & (tokens > 0) & (phrases > 0)))
        valid = valid[usable[valid]][: settings.max_valid_docs]
        if dropped["duplicates of test"]:
            counts[VALID_DUPLICATES] = dropped["duplicates of test"]
    counts |= {"train": len(train), "valid": len(valid)}
    unlabelled = _unlabelled_rows(records, empty | duplicates | long, settings, seed)
    if len(unlabelled):
        counts["unlabelled"] = len(unlabelled)
    return Selection(np.sort(train), np.sort(valid), np.sort(unlabelled), counts, split)
