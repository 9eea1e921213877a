"""Adds the keyphrases of a document's nearest training documents to its candidates."""

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.features.neighbours import Neighbours
from kpgan_jax.pipeline.candidates import Candidate, Ranked
from kpgan_jax.text.phrases import StemmedSource
from kpgan_jax.text.stems import stem_phrase

_LEAST_VOTED = 12


def with_votes(neighbours: Neighbours, corpus: Corpus, ranked: Ranked, wanted: int) -> Ranked:
    """Adds the phrases that neighbours vote for. The generator finds present ones better, so these are left to it."""
    joined = []
    for row, (found, votes) in enumerate(zip(ranked, neighbours.votes(corpus, max(wanted, _LEAST_VOTED)), strict=True)):
        source = StemmedSource(corpus.source_tokens(row))
        known = {item.stems: item for item in found}
        for tokens, share in votes:
            stems = stem_phrase(tokens)
            if stems not in source:
                known[stems] = Candidate(tokens, stems, known[stems].score if stems in known else 0.0, share)
        joined.append(list(known.values()))
    return joined
