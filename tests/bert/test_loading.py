import json
import shutil

import jax
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from kpgan_jax import KpganError
from kpgan_jax.bert.loading import find_bert, load_bert
from kpgan_jax.bert.options import ACTIVATIONS
from kpgan_jax.ops.bert_kernels import fast_kernels

CONFIG, TOKENISER = "config.json", "tokenizer_config.json"


@pytest.fixture
def folder(tiny_bert, tmp_path):
    return shutil.copytree(tiny_bert, tmp_path / "bert")


def change(path, options):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | options))


def states(folder, segment=0):
    bert, ids = load_bert(folder), np.array([[2, 9, 12, 3]])
    with fast_kernels("float32"):
        apply = jax.jit(bert.module.apply)
        return apply({"params": bert.weights()}, ids, np.ones_like(ids), np.full_like(ids, segment))[0]


@pytest.mark.parametrize(
    ("file", "option", "value"),
    [
        (CONFIG, "model_type", "roberta"),
        (CONFIG, "position_embedding_type", "relative_key"),
        (CONFIG, "position_embedding_type", "alibi"),
        (CONFIG, "hidden_act", "mish"),
        (CONFIG, "is_decoder", True),
        (CONFIG, "add_cross_attention", True),
        (CONFIG, "pruned_heads", {"0": [1]}),
        (CONFIG, "quantization_config", {"load_in_8bit": True}),
        (CONFIG, "auto_map", {"AutoModel": "their_code.Bert"}),
        (CONFIG, "type_vocab_size", 0),
        (CONFIG, "hidden_size", "16"),
        (CONFIG, "hidden_dropout_prob", None),
        (CONFIG, "num_attention_heads", 3),
        (CONFIG, "vocab_size", 10),
        (CONFIG, "tokenizer_class", "BertJapaneseTokenizer"),
        (TOKENISER, "tokenizer_class", "XLMRobertaTokenizer"),
        (TOKENISER, "strip_accents", False),
        (TOKENISER, "do_lower_case", "false"),
        (TOKENISER, "tokenize_chinese_chars", False),
        (TOKENISER, "do_basic_tokenize", False),
        (TOKENISER, "never_split", ["covid-19"]),
        (TOKENISER, "cls_token", {"content": "<s>"}),
    ],
)
def test_an_option_that_is_not_implemented_is_named(folder, file, option, value):
    change(folder / file, {option: value})
    with pytest.raises(KpganError, match=rf"bert .*\b{option}( is|=|,)"):
        find_bert(str(folder))


@pytest.mark.parametrize(
    ("file", "options"),
    [("added_tokens.json", {"covid": 99}), (TOKENISER, {"added_tokens_decoder": {"99": {"content": "covid"}}})],
)
def test_words_added_to_the_vocabulary_are_refused(folder, file, options):
    change(folder / file, options)
    with pytest.raises(KpganError, match="added tokens .* 'covid'"):
        find_bert(str(folder))


def test_a_vocabulary_without_berts_markers_is_refused(folder):
    (folder / "vocab.txt").write_text("<s>\n[UNK]\nword\n")
    with pytest.raises(KpganError, match=r"vocab.txt lacks \[CLS], \[SEP]"):
        find_bert(str(folder))


def test_options_that_change_nothing_are_accepted(folder):
    usual = {"position_embedding_type": "absolute", "is_decoder": False, "pruned_heads": {}, "use_cache": True}
    change(folder / CONFIG, usual | {"architectures": ["BertForMaskedLM"], "classifier_dropout": None})
    change(folder / TOKENISER, {"do_lower_case": False, "strip_accents": False, "never_split": ["[UNK]"]})
    change(folder / TOKENISER, {"tokenizer_class": "BertTokenizerFast", "unk_token": {"content": "[UNK]"}})
    change(folder / "added_tokens.json", {"[E1]": 99})
    assert find_bert(str(folder)) == folder


def test_the_accepted_activations_are_those_that_flax_bert_has():
    from transformers.modeling_flax_utils import ACT2FN

    assert set(ACTIVATIONS) == set(ACT2FN)


def test_a_stored_bert_is_read_as_in_its_training_whatever_its_options(folder, tiny_bert):
    change(folder / CONFIG, {"position_embedding_type": "relative_key", "is_decoder": True})
    change(folder / TOKENISER, {"strip_accents": False})
    assert load_bert(folder).tokeniser.encode("é").tokens == ["[CLS]", "e", "[SEP]"]
    assert load_bert(folder).model.config.to_dict() == load_bert(tiny_bert).model.config.to_dict()


def test_a_bert_with_one_segment_type_reads_both_segments_with_it(folder):
    tensors, name = load_file(folder / "model.safetensors"), "bert.embeddings.token_type_embeddings.weight"
    expected = states(folder)
    save_file(tensors | {name: tensors[name][:1]}, folder / "model.safetensors")
    change(folder / CONFIG, {"type_vocab_size": 1})
    np.testing.assert_allclose(states(find_bert(str(folder)), segment=1), expected, atol=1e-6)


def test_weights_in_bfloat16_are_read(folder):
    tensors = {name: part.astype(jax.numpy.bfloat16) for name, part in load_file(folder / "model.safetensors").items()}
    save_file(tensors, folder / "model.safetensors")
    found = load_bert(folder).weights()["embeddings"]["word_embeddings"]["embedding"]
    assert np.array_equal(found, tensors["bert.embeddings.word_embeddings.weight"].astype(np.float32))


def test_a_folder_with_only_pickled_weights_gets_advice(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(KpganError, match="model.safetensors not found.*pytorch_model.bin.*save_pretrained"):
        find_bert(str(folder))


def test_a_path_that_is_no_hub_id_is_simply_missing(tmp_path):
    with pytest.raises(KpganError, match="no such folder$"):
        find_bert(str(tmp_path / "missing"))
