"""Refuses a BERT that we would run, but not as it was pretrained.

`FlaxBertModel` ignores most options of `BertConfig`, and the word pieces come from vocab.txt and `do_lower_case` alone.
"""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tokenizers.models import WordPiece

from kpgan_jax.errors import KpganError, first_line

Options = dict[str, Any]  # the content of a JSON file
Choices = Mapping[str, tuple[object, ...]]  # the values of each option that are implemented

NEEDED_FILES = ("config.json", "vocab.txt")
OPTION_FILES = (*NEEDED_FILES, "tokenizer_config.json", "added_tokens.json")
# In a model's own copy of a BERT, it says that the BERT is given capitals. Release 0.2 gave none to any BERT.
CASE_FILE = "reads-case.json"
ACTIVATIONS = ("gelu", "gelu_new", "gelu_pytorch_tanh", "quick_gelu", "relu", "silu", "swish", "tanh")
_SIZES = (
    "vocab_size",
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "intermediate_size",
    "max_position_embeddings",
    "type_vocab_size",
)
_FRACTIONS = ("hidden_dropout_prob", "attention_probs_dropout_prob", "layer_norm_eps")
ARCHITECTURE = (*_SIZES, *_FRACTIONS, "hidden_act")  # the options of config.json that are used

_MODEL_CHOICES: Choices = {
    "position_embedding_type": ("absolute",),
    "hidden_act": ACTIVATIONS,
    "is_decoder": (False, None),
    "add_cross_attention": (False, None),
    "pruned_heads": ({}, None),
    "quantization_config": (None,),
    "auto_map": ({}, None),  # names code of the repository's own, in place of BERT's
}
_TOKENISER_CHOICES: Choices = {
    "do_lower_case": (True, False),
    "do_basic_tokenize": (True,),
    "tokenize_chinese_chars": (True,),
    "auto_map": ({}, None),
}
# The classes that are BERT's tokeniser under another name.
_WORDPIECE_CLASS = re.compile(r"((Conv|Distil|Mobile|Squeeze)?Bert|Electra|LayoutLM|DPR\w+)Tokenizer(Fast)?")
_MARKERS = {"unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
_LIKE_A_MARKER = re.compile(r"\[.*\]|<.*>")
_LEAST_CASED_SHARE = 0.01  # of a cased vocabulary's pieces, that have a capital


def read_options(path: Path) -> Options:
    """The object in a JSON file, which is empty if there is no such file."""
    if not path.exists():
        return {}
    try:
        options = json.loads(path.read_bytes())
    except ValueError as error:
        raise KpganError(f"{path}: not JSON ({error})") from error
    if not isinstance(options, dict):
        raise KpganError(f"{path}: not a JSON object")
    return options


def require_files(folder: Path, name: str) -> None:
    """Checks that the files are there without which no BERT can be built."""
    if missing := [file for file in NEEDED_FILES if not (folder / file).is_file()]:
        raise KpganError(f"bert {name}: {', '.join(missing)} not found")


def require_implemented(folder: Path, name: str) -> None:
    """Checks the `OPTION_FILES` of the BERT that the user calls `name`. It needs no weights."""
    config = read_options(folder / "config.json")
    if (kind := config.get("model_type", "bert")) != "bert":
        raise KpganError(f"bert {name}: its model_type is {kind}, not bert")
    require_files(folder, name)
    tokeniser = read_options(folder / "tokenizer_config.json")
    pieces = _read_pieces(folder / "vocab.txt")
    added = [*read_options(folder / "added_tokens.json"), *_added_tokens(tokeniser)]
    faults = [
        *_model_faults(config),
        *_tokeniser_faults(tokeniser, config, _is_cased(tokeniser, pieces)),
        *_vocabulary_faults(pieces, added, config),
    ]
    if faults:
        raise KpganError(f"bert {name} cannot be run as it was pretrained: {'; '.join(faults)}")


def mark_if_cased(folder: Path) -> None:
    """Has a run's new copy of a BERT read capitals, if it was pretrained on them."""
    if _is_cased(read_options(folder / "tokenizer_config.json"), _read_pieces(folder / "vocab.txt")):
        (folder / CASE_FILE).write_text("{}\n")


def _is_cased(tokeniser: Options, pieces: dict[str, int]) -> bool:
    """Many older BERTs do not state `do_lower_case`, but their pieces show it."""
    if "do_lower_case" in tokeniser:
        return not tokeniser["do_lower_case"]
    with_capitals = [piece for piece in pieces if piece != piece.lower() and not _LIKE_A_MARKER.fullmatch(piece)]
    return len(with_capitals) > _LEAST_CASED_SHARE * len(pieces)


def _read_pieces(path: Path) -> dict[str, int]:
    try:
        return WordPiece.read_file(str(path))
    except Exception as error:  # tokenizers raises nothing narrower
        raise KpganError(f"{path}: cannot be read ({first_line(error)})") from error


def _text_of(token: object) -> str:
    """A token is saved as its text, or as an object that holds it."""
    return str(token.get("content") if isinstance(token, dict) else token)


def _added_tokens(tokeniser: Options) -> list[str]:
    added = tokeniser.get("added_tokens_decoder") or {}
    return [_text_of(token) for token in added.values()]


def _unimplemented(file: str, options: Options, choices: Choices) -> Iterator[str]:
    for option, implemented in choices.items():
        if option in options and options[option] not in implemented:
            found = json.dumps(options[option])[:80]
            yield f"{file} has {option}={found}, and only {' or '.join(map(json.dumps, implemented))} is implemented"


def _model_faults(config: Options) -> Iterator[str]:
    yield from _unimplemented("config.json", config, _MODEL_CHOICES)
    for option, value in config.items():
        if option in _SIZES and not (isinstance(value, int) and value > 0):
            yield f"config.json has {option}={json.dumps(value)}, which is no positive whole number"
        if option in _FRACTIONS and not (isinstance(value, int | float) and 0 <= value < 1):
            yield f"config.json has {option}={json.dumps(value)}, which is no number from 0 to below 1"
    width, heads = config.get("hidden_size"), config.get("num_attention_heads")
    if isinstance(width, int) and isinstance(heads, int) and heads > 0 and width % heads:
        yield f"config.json has hidden_size={width}, which is no multiple of num_attention_heads={heads}"


def _tokeniser_faults(tokeniser: Options, config: Options, is_cased: bool) -> Iterator[str]:
    kind = tokeniser.get("tokenizer_class") or config.get("tokenizer_class") or "BertTokenizer"
    if not _WORDPIECE_CLASS.fullmatch(str(kind)):
        yield f"its tokenizer_class is {kind}, and only BertTokenizer is implemented"
    # Accents are stripped exactly when text is put in lower case.
    choices = {**_TOKENISER_CHOICES, "strip_accents": (None, not is_cased)}
    yield from _unimplemented("tokenizer_config.json", tokeniser, choices)
    for option, marker in _MARKERS.items():
        if (found := _text_of(tokeniser.get(option) or marker)) != marker:
            yield f"tokenizer_config.json has {option}={found}, and only {marker} is implemented"
    if whole := [word for word in tokeniser.get("never_split") or () if not _LIKE_A_MARKER.fullmatch(str(word))]:
        yield f"tokenizer_config.json has {whole[0]!r} in never_split, which is not implemented"


def _vocabulary_faults(pieces: dict[str, int], added: list[str], config: Options) -> Iterator[str]:
    if missing := [marker for marker in _MARKERS.values() if marker not in pieces]:
        yield f"vocab.txt lacks {', '.join(missing)}"
    lines = max(pieces.values(), default=-1) + 1
    size = config.get("vocab_size")
    if isinstance(size, int) and lines > size:
        yield f"vocab.txt has {lines} pieces, more than vocab_size={size}"
    # Further markers do no harm, since documents do not hold them.
    if words := [token for token in added if token not in pieces and not _LIKE_A_MARKER.fullmatch(token)]:
        yield f"it has added tokens beyond vocab.txt, such as {words[0]!r}, which is not implemented"
