from pathlib import Path

import pytest

from kpgan_jax import KpganError, recipe
from kpgan_jax.data.corpus import encode_documents, merge_blocks
from kpgan_jax.data.documents import Document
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


def test_several_files_are_trained_on_together_and_the_cache_keeps_what_terms_need(write):
    first = write("a.jsonl", [{"text": "IL-6 in mice", "keyphrases": ["IL-6"]}])
    second = write("b,c.jsonl", [{"text": "Cytokines of rats", "keyphrases": ["IL-6", "rats"]}])
    both = f"{first},{second}"
    settings = {"train": both, "valid": both, "remove_duplicates": False, "tokens": "terms", "spelling_features": True}
    fresh, cached = (prepare(recipe("compact", **settings)) for _ in range(2))
    assert (fresh.counts["train"], fresh.counts["valid"]) == (2, 2)
    assert fresh.vocabulary.spellings == cached.vocabulary.spellings == {"il 6": "IL-6"}
    assert fresh.train.forms.values.tolist() == cached.train.forms.values.tolist()
    assert cached.train.source_tokens(0)[:2] == ("il", "6") and cached.train.tokeniser.name == "terms"
