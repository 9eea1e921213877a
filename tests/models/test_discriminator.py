import json
import shutil

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from kpgan_jax.bert.loading import load_bert
from kpgan_jax.bert.pieces import WordPieces
from kpgan_jax.models.discriminator import ListDiscriminator, initial_discriminator


@pytest.fixture(scope="module")
def bert(tiny_bert):
    return load_bert(tiny_bert)


def test_input_has_the_papers_form(bert):
    pieces = WordPieces(bert.tokeniser, 384)
    inputs = pieces.pad(pieces.passages(["we", "study", "ab"], [[("tabu", "search"), ("graph",)]]), 1)
    tokens = [bert.tokeniser.id_to_token(piece) for piece in inputs.ids[inputs.mask > 0]]
    assert " ".join(tokens) == "[CLS] we study a ##b [SEP] tabu search ; graph [SEP]"
    assert inputs.segments[inputs.mask > 0].tolist() == [0] * 6 + [1] * 5


def test_the_document_is_cut_never_the_phrases_and_at_one_place_for_all_lists(bert):
    real, generated = [("tabu", "search")] * 8, [("graph",)]
    passages = WordPieces(bert.tokeniser, 384).passages(["dichlorodiphenyltrichloroethane"] * 400, [real, generated])
    assert passages[0].document == passages[1].document
    assert [len(passage.phrases) for passage in passages] == [8 * 3, 2]
    assert passages[0].length == 384


@pytest.mark.slow
def test_score_and_gradient_are_those_of_flax_bert_model_with_a_mean_over_real_tokens(bert):
    pieces, params = (
        WordPieces(bert.tokeniser, 384),
        initial_discriminator(ListDiscriminator(bert.module), bert.weights(), 0),
    )
    inputs = pieces.pad(pieces.passages("we study sparse coding".split(), [[("graph",)], [("xyz",), ("on",)]]), 2)

    def reference(params):
        weights, scores = params["params"], []
        for ids, mask, segments in zip(*inputs, strict=True):
            real = mask > 0
            states = bert.model(ids[None, real], token_type_ids=segments[None, real], params=weights["bert"])[0]
            scores.append(states[0].mean(0) @ weights["regression"]["kernel"] + weights["regression"]["bias"])
        return sum((score[0] - 1) ** 2 for score in scores)

    def ours(params):
        return ((ListDiscriminator(bert.module).apply(params, jax.device_put(inputs)) - 1) ** 2).sum()

    results = (jax.tree.leaves(jax.jit(jax.value_and_grad(loss))(params)) for loss in (ours, reference))
    for got, expected in zip(*results, strict=True):
        assert_allclose(got, expected, atol=1e-5)


def test_config_json_gives_only_the_architecture(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert")
    stored = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(stored | {"_attn_implementation_internal": "a/b", "auto_map": {}}))
    config = load_bert(folder).model.config
    assert config.hidden_size == 16
    assert config._attn_implementation_internal != "a/b" and not hasattr(config, "auto_map")


def test_weights_keep_their_orientation(bert, tiny_bert):
    from safetensors.numpy import load_file

    stored = load_file(tiny_bert / "model.safetensors")["bert.encoder.layer.0.attention.self.query.weight"]
    assert np.array_equal(bert.weights()["encoder"]["layer"]["0"]["attention"]["self"]["query"]["kernel"], stored.T)
