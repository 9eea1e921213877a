import json
import logging
import os
import string
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import settings

import kpgan_jax
from kpgan_jax.data.corpus import encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.features.vocabulary import build_vocabulary, renumber
from kpgan_jax.pipeline.building import build_generator, initial_generator
from kpgan_jax.runtime.tuning import tune_process

tune_process()
os.environ["XLA_FLAGS"] += " --xla_backend_optimization_level=0"  # toy models spend their time compiling
settings.register_profile("quick", max_examples=100, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
jax.config.update("jax_numpy_rank_promotion", "raise")
jax.config.update("jax_default_matmul_precision", "highest")  # a GPU otherwise rounds float32 operands to 10 bits
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"  # for child processes, whose bits are compared with this one's

TINY = {"embedding_size": 16, "encoder_size": 16, "max_length": 12, "precision": "float32"}
TOPICS = ["graph coloring", "sparse coding", "tabu search", "neural network", "query expansion", "cache design"]
# These start processes or servers, or open stored models, throughout.
SLOW_PATHS = (
    "tests/cli/",
    "tests/experiments/",
    "tests/pipeline/test_streaming.py",
    "tests/reporting/",
    "tests/runtime/test_hub.py",
    "tests/storage/",
    "tests/test_docs.py",
    "tests/test_reference.py",
)
VARIANTS = [pytest.param(name, marks=pytest.mark.slow) for name in ("catseq-d", "catseq-corr", "catseq-tg", "compact")]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Leaves out of the quick tier whatever trains on the toy task, reads real data or lies under `SLOW_PATHS`."""
    for item in items:
        if {"toy_settings", "real_data"} & set(item.fixturenames) or item.nodeid.startswith(SLOW_PATHS):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """The workers of one run share a cache, so that neither compiles what the other has."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KPGAN_CACHE", str(folder / "shared-cache"))
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("KPGAN_DATA"):
        pytest.skip("KPGAN_DATA is not set")
    return Path(os.environ["KPGAN_DATA"])


@pytest.fixture
def write(tmp_path):
    """Writes text, or records as JSON Lines, and returns the path."""

    def write_file(name, content):
        text = content if isinstance(content, str) else "".join(json.dumps(record) + "\n" for record in content)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
        return str(tmp_path / name)

    return write_file


@pytest.fixture(scope="session", params=["catseq", *VARIANTS])
def tiny(request):
    """A float32 generator with sharp random weights and 14 words, and a corpus with words beyond them."""
    documents = [
        Document(0, "the model", "the model of a graph is a sparse graph", ("sparse graph", "model", "theory")),
        Document(1, "zorblat quenix", "frindle lattices of a zorblat", ("zorblat lattices", "quenix", "blorf")),
        Document(2, None, "the model", ("model",)),
    ]
    corpus = encode_documents(documents, max_phrase_tokens=6)
    config = kpgan_jax.recipe(request.param, **TINY, vocabulary_size=14, min_word_count=1, min_lexicon_count=1)
    vocabulary = build_vocabulary(corpus.take(np.array([0])), replace(config, min_output_count=0))
    generator, featurise = build_generator(config, vocabulary)
    corpus = featurise(renumber(corpus, vocabulary.words))
    return config, generator, jax.tree.map(lambda leaf: 4 * leaf, initial_generator(generator, 1)), corpus


def write_bert(folder, layers):
    """A random BERT that spells words letter by letter, in the files that the Hub serves."""
    from flax.traverse_util import flatten_dict
    from safetensors.numpy import save_file

    from kpgan_jax.bert.loading import load_bert

    letters = [*string.ascii_lowercase, *string.digits]
    words = sorted({word for topic in TOPICS for word in topic.split()} | {"we", "study", "and", "on"})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *";.<>", *letters, *(f"##{x}" for x in letters), *words]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    sizes = {"hidden_size": 16, "num_hidden_layers": layers, "num_attention_heads": 2, "intermediate_size": 32}
    (folder / "config.json").write_text(json.dumps({"model_type": "bert", "vocab_size": len(pieces), **sizes}))
    random, tensors = np.random.default_rng(0), {}
    for (*scope, leaf), array in flatten_dict(load_bert(folder).model.params_shape_tree).items():
        shape = array.shape[::-1] if leaf == "kernel" else array.shape
        name = ".".join(("bert", *scope, "bias" if leaf == "bias" else "weight"))
        tensors[name] = random.normal(leaf == "scale", 0.2, shape).astype(np.float32)
    save_file(tensors, folder / "model.safetensors")
    return folder


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return write_bert(tmp_path_factory.mktemp("bert"), layers=1)


@pytest.fixture(scope="session")
def two_layer_bert(tmp_path_factory):
    return write_bert(tmp_path_factory.mktemp("bert"), layers=2)


@pytest.fixture(scope="session")
def toy_task(tmp_path_factory):
    """A task that must be learned: the keyphrases are the two topics that the text names."""
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("toy") / "toy.jsonl"
    with path.open("w") as file:
        for _ in range(60):
            first, second = random.choice(TOPICS, 2, replace=False)
            record = {"title": f"On {first}", "abstract": f"We study {second}.", "keyphrases": [first, second]}
            print(json.dumps(record), file=file)
    return str(path)


@pytest.fixture(scope="session")
def toy_settings(toy_task, tiny_bert):
    """For training on the toy task. A test that draws on them is marked as slow."""
    mle = {"mle_epochs": 16, "mle_learning_rate": 0.02, "mle_patience": 30, "mle_criterion": "loss"}
    gan = {"bert": str(tiny_bert), "bert_max_tokens": 32, "gan_iterations": 2, "gan_stop_margin": -9.0}
    steps = {"d_epochs": 0.5, "d_learning_rate": 1e-3, "g_epochs": 1, "g_batch_size": 14}
    return {"train": toy_task, "remove_duplicates": False, **TINY, **mle, **gan, **steps}


@pytest.fixture(scope="session")
def trained(tmp_path_factory, toy_settings):
    """The workdir of a finished toy run, and the model that `train` returned."""
    workdir = tmp_path_factory.mktemp("trained")
    return workdir, kpgan_jax.train(kpgan_jax.recipe("lancioni", workdir=workdir, **toy_settings))


@pytest.fixture(autouse=True)
def package_logger():
    """A binary that runs in this process sends the package's log elsewhere."""
    logger = logging.getLogger("kpgan_jax")
    yield
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)
