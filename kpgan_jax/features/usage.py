"""How authors write their keyphrases, so that an absent one can be given with its capitals and hyphens."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.text.tokens import joined_tokens

_LEAST_IN_LOWER_CASE = 0.15  # Many journals capitalise every keyphrase, so a few authors who do not are enough.


def _usual(spellings: Counter[str]) -> str:
    """The commonest letters and hyphens, in the commonest case of those who add no capitals of style."""
    letters = Counter[str]()
    for spelling, count in spellings.items():
        letters[spelling.lower()] += count
    lower, count = letters.most_common(1)[0]
    cases = Counter({spelling: number for spelling, number in spellings.items() if spelling.lower() == lower})
    usual = [spelling for spelling, number in cases.most_common() if number >= _LEAST_IN_LOWER_CASE * count]
    return min(usual or cases, key=lambda spelling: sum(map(str.isupper, spelling)))


def count_spellings(corpus: Corpus, least: int, base: Mapping[str, str]) -> dict[str, str]:
    """By their stems, the keyphrases of at least `least` documents that are not written as their plain tokens."""
    found = defaultdict[str, Counter[str]](Counter)
    for spelling, count in Counter(text.rstrip(".") for texts in corpus.written or () for text in texts).items():
        found[stem_phrase(corpus.tokeniser(spelling))][spelling] += count
    usual = {stems: _usual(found[stems]) for stems in sorted(found) if found[stems].total() >= least}
    notable = {stems: text for stems, text in usual.items() if text != joined_tokens(corpus.tokeniser(text))}
    return notable | dict(base)
