"""An export's vocabulary as columns in one compressed file, which opens faster than JSON records."""

import io
import json

import numpy as np

from kpgan_jax.features.lexicon import Counts, Lexicon
from kpgan_jax.features.neighbours import Neighbours
from kpgan_jax.features.vocabulary import Vocabulary
from kpgan_jax.runtime.arrays import AnyArray

_OF_NEIGHBOURS = "neighbours."


def _pairs(counts: Counts) -> np.ndarray:
    return np.array(list(counts.values()), np.int32).reshape(-1, 2).T.copy()


def vocabulary_bytes(vocabulary: Vocabulary) -> bytes:
    """The content of a .npz file, which holds only plain arrays."""
    texts = {"words": vocabulary.words, "outputs": vocabulary.outputs, "spellings": vocabulary.spellings}
    arrays: dict[str, AnyArray] = {}
    if lexicon := vocabulary.lexicon:
        texts |= {"stems": list(lexicon.stems), "phrases": list(lexicon.phrases)}
        arrays = {"stems": _pairs(lexicon.stems), "phrases": _pairs(lexicon.phrases)}
        arrays["documents"] = np.array(lexicon.documents, np.int64)
    if vocabulary.neighbours:
        arrays |= {_OF_NEIGHBOURS + name: values for name, values in vocabulary.neighbours.arrays().items()}
    file = io.BytesIO()
    np.savez_compressed(file, texts=np.frombuffer(json.dumps(texts).encode(), np.uint8), **arrays)
    return file.getvalue()


def vocabulary_of_bytes(content: bytes) -> Vocabulary:
    """From what `vocabulary_bytes` gave."""
    with np.load(io.BytesIO(content), allow_pickle=False) as file:
        arrays = dict(file)
    texts, lexicon = json.loads(arrays["texts"].tobytes()), None
    if "stems" in arrays:
        stems, phrases = (dict(zip(texts[name], arrays[name].T.tolist(), strict=True)) for name in ("stems", "phrases"))
        lexicon = Lexicon(arrays["documents"].tolist(), stems, phrases)
    voters = {name.removeprefix(_OF_NEIGHBOURS): arrays[name] for name in arrays if name.startswith(_OF_NEIGHBOURS)}
    neighbours = Neighbours.of_arrays(voters) if voters else None
    return Vocabulary(texts["words"], texts["outputs"], lexicon, neighbours, texts["spellings"])
