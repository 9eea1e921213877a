import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kpgan_jax import KpganError, recipe
from kpgan_jax.data.batches import count_tiles, pad_pairs, plan_decoding, plan_epoch
from kpgan_jax.data.corpus import Corpus, encode_documents, merge_blocks
from kpgan_jax.data.documents import Document
from kpgan_jax.data.duplicates import find_duplicates
from kpgan_jax.data.ragged import Ragged
from kpgan_jax.preparation import encoding
from kpgan_jax.preparation.corpora import prepare
from kpgan_jax.runtime.cache import cache_folder


def paper(name, words=None, **fields):
    abstract = " ".join(f"w{word}" for word in words) if words else f"{name}a {name}b {name}c"
    return {"title": name, "abstract": abstract, "keyphrases": [name]} | fields


@pytest.mark.parametrize(
    ("keyphrases", "separated", "merged"),
    [
        (
            ("theory", "search", "graph"),
            "graph <sep> search <peos> theory <eos>",
            "graph <sep> search <sep> theory <eos>",
        ),
        (("theory",), "<peos> theory <eos>", "theory <eos>"),
        (("graph", "a b c d e f g"), "graph <peos> <eos>", "graph <eos>"),
        ((), "<peos> <eos>", "<eos>"),
    ],
)
def test_targets(keyphrases, separated, merged):
    corpus = encode_documents([Document(0, "Graph", "search 12", keyphrases)] * 2, max_phrase_tokens=6)
    assert " ".join(corpus.spell(corpus.sources[0])) == "graph . search <digit> <eos>"
    for row in (0, 1):
        assert " ".join(corpus.spell(corpus.targets[row])) == separated
        assert " ".join(corpus.spell(merge_blocks(corpus.targets)[row])) == merged


def test_every_dropped_record_is_counted_and_held_out_documents_never_train(write):
    train = [
        *map(paper, ("kept", "also")),
        paper("Kept", abstract="the same title"),
        paper("near", range(1, 21)),
        paper("copy", range(100, 120)),
        paper("", abstract="?!"),
        paper("bare", keyphrases=[]),
        paper("long", range(1000, 1400)),
        paper("many", keyphrases=list("abcdefghijklmno")),
    ]
    valid, test = [paper("valid", range(20))], [{"text": paper("test", range(100, 120))["abstract"]}]
    data = prepare(recipe("catseq", train=write("a", train), valid=write("b", valid), test=write("c", test)))
    dropped = {"empty": 1, "duplicates": 3, "without keyphrases": 1, "over max_source_tokens": 1, "over max_phrases": 1}
    assert data.counts == {"read": 9, **dropped, "train": 2, "valid": 1}
    assert data.vocabulary.words[6:9] == [".", "also", "kept"] and len(data.vocabulary.words) == 15


def test_the_subset_is_seeded_disjoint_from_validation_and_alone_gives_the_vocabulary():
    first, again, other = (prepare(recipe("catseq", max_train_docs=6, seed=seed)) for seed in (1, 1, 2))
    assert first.fingerprint() == again.fingerprint() != other.fingerprint()
    train, valid = ({corpus.source_tokens(row) for row in range(len(corpus))} for corpus in (first.train, first.valid))
    assert (len(train), len(valid)) == (6, 4) and not train & valid
    labels = {phrase for row in range(6) for phrase in first.train.gold(row)}
    assert set(first.vocabulary.words[6:]) == {word for tokens in train | labels for word in tokens}


def test_nothing_left_to_train_on_says_why(write):
    with pytest.raises(KpganError, match="no documents are left .*without keyphrases 2"):
        prepare(recipe("catseq", train=write("a", [paper("x", keyphrases=[]), paper("y", keyphrases=[])])))
    with pytest.raises(KpganError, match="line 1: no keyphrases"):
        prepare(recipe("catseq", train=write("b", [{"text": "x"}])))


def test_the_cache_is_used_until_the_file_changes_and_damage_is_harmless(write, monkeypatch, tmp_path):
    monkeypatch.setenv("KPGAN_CACHE", str(tmp_path / "cache"))
    config = recipe("catseq", train=write("a", [paper(name) for name in "xyz"]))
    fresh = prepare(config).fingerprint()
    with monkeypatch.context() as patch:
        patch.setattr(encoding, "encode_documents", None)
        assert prepare(config).fingerprint() == fresh
    (entry,) = cache_folder("prepared").iterdir()
    entry.write_bytes(entry.read_bytes()[:100])
    assert prepare(config).fingerprint() == fresh
    write("a", [paper(name) for name in "xyq"])
    assert prepare(config).fingerprint() != fresh


def test_a_cache_that_others_can_reach_is_not_used(monkeypatch, tmp_path):
    monkeypatch.setenv("KPGAN_CACHE", str(tmp_path))
    assert cache_folder("compiled").stat().st_mode & 0o777 == 0o700
    Path(tmp_path, "compiled").chmod(0o777)
    assert cache_folder("compiled") is None


@settings(max_examples=40)
@given(st.lists(st.sets(st.integers(0, 9), min_size=1), min_size=1, max_size=15), st.integers(0, 3))
def test_duplicates_agree_with_comparing_all_pairs(sets, protected):
    documents = [Document(0, None, "the " + " ".join(f"w{word}" for word in words)) for words in sets]
    removed = find_duplicates(encode_documents(documents), protected)
    pairs = itertools.combinations(range(len(sets)), 2)
    similar = [(a, b) for a, b in pairs if len(sets[a] & sets[b]) / len(sets[a] | sets[b]) >= 0.7 and b >= protected]
    assert all(removed[a] or removed[b] for a, b in similar)
    assert set(np.flatnonzero(removed)) <= {b for _, b in similar}


def random_corpus(size, seed):
    random = np.random.default_rng(seed)
    sides = [
        Ragged(np.full(lengths.sum(), 7), lengths) for lengths in (random.integers(1, top, size) for top in (400, 50))
    ]
    return Corpus([], sides[0], np.zeros(size, int), sides[1])


@settings(max_examples=25)
@given(st.integers(1, 600), st.integers(1, 13), st.integers(1, 4))
def test_an_epoch_holds_every_token_once_in_few_shapes_that_never_change(size, batch_size, devices):
    corpus = random_corpus(size, size)
    epochs = [plan_epoch(corpus, batch_size, [epoch]) for epoch in range(3)]
    assert sorted(np.concatenate([plan.rows for plan in epochs[0]])) == list(range(size))
    assert len(epochs[0]) == -(-size // batch_size)
    assert len({plan[1:] for plans in epochs for plan in plans}) <= 6
    batches = [pad_pairs(corpus, plan, batch_size, devices) for plan in epochs[0]]
    assert (
        sum(targets.mask.reshape(-1, 4)[targets.tiles].sum() for _, targets in batches) == corpus.targets.lengths.sum()
    )
    assert sum((sources.ids > 0).sum() for sources, _ in batches) == corpus.sources.lengths.sum()


def test_batches_waste_few_tiles_and_differ_between_epochs():
    corpus = random_corpus(2400, 0)
    first, second = (plan_epoch(corpus, 12, [epoch]) for epoch in range(2))
    assert sum(plan.tiles for plan in first) < 1.05 * count_tiles(corpus.targets.lengths).sum()
    assert not {frozenset(plan.rows) for plan in first} & {frozenset(plan.rows) for plan in second}


@given(st.lists(st.integers(1, 100_000) | st.integers(1, 400), min_size=1, max_size=80))
def test_decoding_batches_cover_all_documents_whole(lengths):
    lengths, batches = np.array(lengths), list(plan_decoding(np.array(lengths), 16))
    assert sorted(np.concatenate([rows for rows, _ in batches])) == list(range(len(lengths)))
    assert all(len(rows) <= height and lengths[rows].max() <= width for rows, (height, width) in batches)
