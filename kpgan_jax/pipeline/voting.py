"""Adds the keyphrases of a document's nearest training documents to its candidates."""

from dataclasses import replace

import numpy as np

from kpgan_jax.features.neighbours import Neighbours
from kpgan_jax.pipeline.candidates import CandidateTable, numbered

_LEAST_VOTED = 12


def with_votes(neighbours: Neighbours, found: CandidateTable, wanted: int) -> CandidateTable:
    """Adds the phrases that neighbours vote for. The generator finds present ones better, so these only get votes.

    An absent phrase that both have keeps the generator's score and place, and gets the neighbours' spelling.
    """
    shares = neighbours.votes(found.corpus, max(wanted, _LEAST_VOTED)).tocoo()
    columns, indices = np.unique(shares.col, return_inverse=True)
    words, ids = numbered([neighbours.phrases[column].split() for column in columns.tolist()])
    voted = CandidateTable.of_phrases(found.corpus, words, shares.row, ids[indices], np.zeros(shares.nnz))
    both = found.joined(replace(voted, votes=shares.data.astype(float)))
    own = np.arange(len(found.rows))
    _, voted_for, voters = np.intersect1d(both.keys[own], both.keys[len(own) :], return_indices=True)
    both.votes[voted_for] = both.votes[len(own) + voters]
    absent_votes = len(own) + np.flatnonzero(~both.is_present[len(own) :])
    _, generated, repeated = np.intersect1d(both.keys[own], both.keys[absent_votes], return_indices=True)
    both.scores[absent_votes[repeated]] = both.scores[generated]
    own[generated] = absent_votes[repeated]
    places = np.concatenate([own, np.delete(absent_votes, repeated)])
    return both.take(places[np.argsort(both.rows[places], kind="stable")])
