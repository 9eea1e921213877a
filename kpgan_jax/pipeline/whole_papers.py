"""One ranking for a long document, from those of its windows."""

from collections.abc import Iterable

import numpy as np

from kpgan_jax.pipeline.calibration import logit, sigmoid
from kpgan_jax.pipeline.candidates import Candidate
from kpgan_jax.pipeline.selection import Ranking

# A logistic regression on the windows' chances, fitted on SemEval-2010's 144 training papers.
_BIAS, _THROUGHOUT, _IN_OPENING, _ONE_WORD = 1.6, 0.71, 0.3, -0.7
_LEAST_SCORE = 1e-3


def _chances(throughout: np.ndarray, in_opening: np.ndarray, is_one_word: np.ndarray) -> np.ndarray:
    throughout, in_opening = (logit(scores, _LEAST_SCORE) for scores in (throughout, in_opening))
    return sigmoid(_BIAS + _THROUGHOUT * throughout + _IN_OPENING * in_opening + _ONE_WORD * is_one_word)


def merge_windows(windows: Iterable[Ranking], most: int, are_chances: bool) -> Ranking:
    """Ranks by the root mean square of the windows' scores, so that one window counts and many count more.

    If these scores `are_chances`, so are the present phrases' in the end, and the window with the abstract counts most.
    """
    squares, first, present = dict[str, float](), dict[str, Candidate](), set[str]()
    opening, count = dict[str, float](), 0
    for count, window in enumerate(windows, 1):
        for place in window.places:
            item = window.candidate(place)
            first.setdefault(item.stems, item)
            squares[item.stems] = squares.get(item.stems, 0) + item.score**2
            if count == 1:
                opening[item.stems] = item.score
            if window.is_present[place]:
                present.add(item.stems)
    items = list(first.values())
    scores = np.sqrt(np.array(list(squares.values())) / count)
    is_present = np.array([item.stems in present for item in items], bool)
    if are_chances:
        in_opening = np.array([opening.get(item.stems, 0) for item in items])
        is_one_word = np.array([len(item.tokens) == 1 for item in items])
        scores = np.where(is_present, _chances(scores, in_opening, is_one_word), scores)
    order = np.argsort(-scores, kind="stable")[:most]
    ranked = [Candidate(items[place].tokens, items[place].stems, scores.item(place)) for place in order]
    return Ranking(range(len(ranked)), scores[order].tolist(), is_present[order].tolist(), ranked.__getitem__)
