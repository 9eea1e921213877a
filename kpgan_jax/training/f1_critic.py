"""Chan et al.'s 2RF1 reward, which compares a list with the gold one and so needs no discriminator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kpgan_jax.data.corpus import PEOS_ID, Corpus, phrase_ranges
from kpgan_jax.data.ragged import Ints
from kpgan_jax.decoding.steps import Lists
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.training.critic import Critic
from kpgan_jax.training.g_steps import GREEDY, SAMPLED, Reward


def adaptive_f1(predicted: Sequence[str], gold: Sequence[str]) -> float:
    """RF1 = 2c / (max(N, G) + G): recall while N < G, and then F1. Repeats are wrong."""
    distinct = set(gold)
    return 2 * len(distinct.intersection(predicted)) / (max(len(predicted), len(distinct)) + len(distinct) or 1)


def _present_length(ids: list[int]) -> int:
    """Up to the first `<peos>` and with it. A list that has none is all present."""
    return ids.index(PEOS_ID) + 1 if PEOS_ID in ids else len(ids)


def _blocks(corpus: Corpus, ids: list[int]) -> list[list[str]]:
    cut = _present_length(ids)
    return [
        [stem_phrase(corpus.spell(block[start:end])) for start, end in phrase_ranges(block)]
        for block in (ids[:cut], ids[cut:])
    ]


class F1Critic(Critic):
    def reward(self, params: Any, generator_params: Any) -> Reward:
        """The present block's tokens get the sum of both blocks' rewards, and the others the absent block's."""
        train = self._data.train

        def returns(rows: Ints, lists: Lists) -> Any:
            table = np.zeros((len(rows), *lists.ids.shape[1:]))
            for index, row in enumerate(rows):
                gold, written = _blocks(train, train.targets[row].tolist()), lists.of_row(index).tokens()
                for kind in (GREEDY, SAMPLED):
                    present, absent = map(adaptive_f1, _blocks(train, written[kind]), gold)
                    table[index, kind] = absent
                    table[index, kind, : _present_length(written[SAMPLED])] += present
            return table

        return returns
