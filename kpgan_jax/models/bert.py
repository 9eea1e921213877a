"""Loads a pretrained BERT as a `FlaxBertModel`. The only module that imports transformers.

Weights are read from safetensors and only the architecture's numbers from config.json, so no file can name code to
run, and none of transformers' own loading or saving code is used.
"""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flax.linen as nn
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers.implementations import BertWordPieceTokenizer

from kpgan_jax.errors import KpganError
from kpgan_jax.hub import fetch_model

WEIGHTS_FILE = "model.safetensors"
_REQUIRED = ("config.json", WEIGHTS_FILE, "vocab.txt")
BERT_FILES = (*_REQUIRED, "tokenizer_config.json")
_ARCHITECTURE = (
    "vocab_size hidden_size num_hidden_layers num_attention_heads intermediate_size hidden_act hidden_dropout_prob "
    "attention_probs_dropout_prob max_position_embeddings type_vocab_size layer_norm_eps"
).split()
_PYTORCH_NAMES = {"kernel": ["weight"], "embedding": ["weight"], "scale": ["weight", "gamma"], "bias": ["bias", "beta"]}


def find_bert(name: str) -> Path:
    """The folder of a local BERT, or of one fetched from the Hub."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = fetch_model(name, BERT_FILES, "bert")
    if missing := [file for file in _REQUIRED if not (folder / file).is_file()]:
        raise KpganError(f"bert {name}: {', '.join(missing)} not found")
    if (kind := _read_json(folder / "config.json").get("model_type", "bert")) != "bert":
        raise KpganError(f"bert {name}: its model_type is {kind}, not bert")
    return folder


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except ValueError as error:
        raise KpganError(f"{path}: not JSON ({error})") from error


@dataclass(frozen=True, eq=False)
class Bert:
    folder: Path
    model: Any
    tokeniser: BertWordPieceTokenizer

    @property
    def module(self) -> nn.Module:
        module: nn.Module = self.model.module
        return module

    @property
    def max_tokens(self) -> int:
        return self.model.config.max_position_embeddings

    def weights(self) -> Any:
        path = self.folder / WEIGHTS_FILE
        try:
            stored = {name.removeprefix("bert."): tensor for name, tensor in load_file(path).items()}
        except SafetensorError as error:
            raise KpganError(f"{path}: damaged ({error})") from error
        weights = {}
        for (*scope, leaf), expected in flatten_dict(self.model.params_shape_tree).items():
            found = [stored[name] for end in _PYTORCH_NAMES[leaf] if (name := ".".join((*scope, end))) in stored]
            tensor = next((tensor.T if leaf == "kernel" else tensor for tensor in found), None)
            if tensor is None or tensor.shape != expected.shape:
                raise KpganError(f"{path}: no weights of shape {expected.shape} for {'.'.join(scope)}")
            weights[*scope, leaf] = np.ascontiguousarray(tensor, np.float32)
        return unflatten_dict(weights)


def load_bert(folder: Path, layers: int | None = None) -> Bert:
    """With `layers`, at most so many of the lowest layers."""
    from transformers.models.bert.configuration_bert import BertConfig
    from transformers.models.bert.modeling_flax_bert import FlaxBertModel

    # It warns that version 5 drops Flax, which users can do nothing about.
    logging.getLogger("transformers.modeling_flax_utils").setLevel(logging.ERROR)
    stored = _read_json(folder / "config.json")
    config = BertConfig(**{name: stored[name] for name in _ARCHITECTURE if name in stored})
    config.num_hidden_layers = min(config.num_hidden_layers, layers or config.num_hidden_layers)
    casing = folder / "tokenizer_config.json"
    lowercase = not casing.exists() or bool(_read_json(casing).get("do_lower_case", True))
    tokeniser = BertWordPieceTokenizer.from_file(str(folder / "vocab.txt"), lowercase=lowercase)
    return Bert(folder, FlaxBertModel(config, add_pooling_layer=False, _do_init=False), tokeniser)
