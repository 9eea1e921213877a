"""Chan et al.'s 2RF1 reward, which compares a list with the real one and so needs no discriminator."""

from collections.abc import Sequence

import numpy as np

from kpgan_jax.config import Config
from kpgan_jax.config.paradigms import ONE2SEQ
from kpgan_jax.data.corpus import PEOS_ID, Corpus, phrase_ranges
from kpgan_jax.data.ragged import Ints
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.rewards.reward import Returns, Reward
from kpgan_jax.text.stems import stem_phrase


def adaptive_f1(predicted: Sequence[str], gold: Sequence[str]) -> float:
    """Chan et al.'s RF1 = 2c / (max(N, G) + G): recall while N < G, and then F1. Repeats are wrong."""
    distinct = set(gold)
    if not distinct:
        return 0.0
    return 2 * len(distinct.intersection(predicted)) / (max(len(predicted), len(distinct)) + len(distinct))


def _present_length(ids: list[int]) -> int:
    """Up to the first `<peos>` and with it. A list that has none is all present."""
    return ids.index(PEOS_ID) + 1 if PEOS_ID in ids else len(ids)


def _blocks(corpus: Corpus, ids: list[int]) -> list[list[str]]:
    cut = _present_length(ids)
    return [
        [stem_phrase(corpus.spell(block[start:end])) for start, end in phrase_ranges(block)]
        for block in (ids[:cut], ids[cut:])
    ]


class AdaptiveF1Reward(Reward):
    """RF1 of the present block and of the absent block, each against the real one."""

    needs_labels = True
    paradigms = (ONE2SEQ,)

    def unmet_need(self, config: Config) -> str | None:
        """The blocks are told by `<peos>`."""
        return None if config.separate_absent else "separate_absent"

    def returns(self, corpus: Corpus, rows: Ints, rollouts: Rollouts) -> Returns:
        """The present block's tokens get the sum of both blocks' rewards, and the others the absent block's."""
        sampled_returns, baseline = np.zeros((2, len(rows), rollouts.ids.shape[-1]))
        for index, row in enumerate(rows):
            gold = _blocks(corpus, corpus.targets[row].tolist())
            greedy, sampled = rollouts.of_row(index).tokens()
            for ids, returns in ((greedy, baseline), (sampled, sampled_returns)):
                present, absent = map(adaptive_f1, _blocks(corpus, ids), gold)
                returns[index] = absent
                returns[index, : _present_length(sampled)] += present
        return Returns(sampled_returns[:, None], baseline)
