"""Loads a pretrained BERT as a `FlaxBertModel`. The only module that imports transformers.

Weights are read from safetensors and only the architecture's numbers from config.json, so no file can name code to
run, and none of transformers' own loading or saving code is used.
"""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import flax.linen as nn
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers.implementations import BertWordPieceTokenizer

from kpgan_jax.bert.options import (
    ARCHITECTURE,
    CASE_FILE,
    NEEDED_FILES,
    OPTION_FILES,
    read_options,
    require_files,
    require_implemented,
)
from kpgan_jax.bert.pieces import WordPieces
from kpgan_jax.errors import KpganError
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params
from kpgan_jax.runtime.hub import Repository

if TYPE_CHECKING:
    from transformers.models.bert.modeling_flax_bert import FlaxBertModel

WEIGHTS_FILE = "model.safetensors"
BERT_FILES = ("config.json", WEIGHTS_FILE, "vocab.txt", "tokenizer_config.json", CASE_FILE)
_PYTORCH_NAMES = {"kernel": ["weight"], "embedding": ["weight"], "scale": ["weight", "gamma"], "bias": ["bias", "beta"]}
_HOW_TO_CONVERT = (
    "No other weights are read, since loading a pytorch_model.bin can run code. To convert one that you trust, run "
    "transformers.BertModel.from_pretrained(NAME).save_pretrained(FOLDER) where PyTorch is installed, copy vocab.txt "
    "and tokenizer_config.json into FOLDER, and name that folder. If a pull request on the Hub adds safetensors, "
    "name it as owner/name@refs/pr/NUMBER"
)


def find_bert(name: str) -> Path:
    """The folder of a local BERT, or of one fetched from the Hub. Its options are checked before its weights."""
    folder = Path(os.path.expanduser(name))
    if os.path.isdir(folder):
        require_implemented(folder, name)
    else:
        repository = Repository(name, "model", "bert")
        require_implemented(repository.fetch_folder(OPTION_FILES, needed=NEEDED_FILES), name)
        folder = repository.fetch_folder(BERT_FILES, needed=[WEIGHTS_FILE])
    if not (folder / WEIGHTS_FILE).is_file():
        raise KpganError(f"bert {name}: {WEIGHTS_FILE} not found. {_HOW_TO_CONVERT}")
    return folder


@dataclass(frozen=True, eq=False)
class Bert:
    """A BERT's architecture and tokeniser. Its weights stay on disk until `weights` is called."""

    folder: Path
    model: "FlaxBertModel"
    tokeniser: BertWordPieceTokenizer
    reads_case: bool

    @property
    def module(self) -> nn.Module:
        """The Linen module, to apply to weights."""
        module: nn.Module = self.model.module
        return module

    @property
    def max_tokens(self) -> int:
        """The most word pieces that it has positions for."""
        return self.model.config.max_position_embeddings

    @property
    def shapes(self) -> Params:
        """The shapes of its weights."""
        return self.model.params_shape_tree

    def pieces(self, most_tokens: int | None = None) -> WordPieces:
        """What makes its inputs, of at most so many pieces."""
        max_tokens = min(most_tokens or self.max_tokens, self.max_tokens)
        return WordPieces(self.tokeniser, max_tokens, devices.coarseness(), self.reads_case)

    def weights(self) -> Params:
        """Reads the pretrained weights, under Flax's names."""
        path = self.folder / WEIGHTS_FILE
        try:
            stored = {name.removeprefix("bert."): tensor for name, tensor in load_file(path).items()}
        except SafetensorError as error:
            raise KpganError(f"{path}: damaged ({error})") from error
        weights = {}
        for (*scope, leaf), expected in flatten_dict(self.shapes).items():
            names = (".".join((*scope, ending)) for ending in _PYTORCH_NAMES[leaf])
            tensor = next((stored[name] for name in names if name in stored), None)
            if tensor is not None and leaf == "kernel":
                tensor = tensor.T
            if tensor is None or tensor.shape != expected.shape:
                raise KpganError(f"{path}: no weights of shape {expected.shape} for {'.'.join(scope)}")
            weights[*scope, leaf] = np.ascontiguousarray(tensor, np.float32)
        return unflatten_dict(weights)


def load_bert(folder: Path, layers: int | None = None, kept: Path | None = None) -> Bert:
    """Builds the BERT in `folder`, with at most `layers` of its lowest layers.

    `kept` is a run's own copy of it, which may lack weights.
    Options are not checked here, so that a stored model reads its BERT as it did in training.
    """
    from transformers.models.bert.configuration_bert import BertConfig
    from transformers.models.bert.modeling_flax_bert import FlaxBertModel

    # It warns that version 5 drops Flax, which users can do nothing about.
    logging.getLogger("transformers.modeling_flax_utils").setLevel(logging.ERROR)
    require_files(folder, str(folder))
    stored = read_options(folder / "config.json")
    config = BertConfig(**{name: stored[name] for name in ARCHITECTURE if name in stored})
    config.num_hidden_layers = min(config.num_hidden_layers, layers or config.num_hidden_layers)
    reads_case = ((kept or folder) / CASE_FILE).exists()
    lowercase = not reads_case and bool(read_options(folder / "tokenizer_config.json").get("do_lower_case", True))
    tokeniser = BertWordPieceTokenizer.from_file(str(folder / "vocab.txt"), lowercase=lowercase)
    return Bert(folder, FlaxBertModel(config, add_pooling_layer=False, _do_init=False), tokeniser, reads_case)
