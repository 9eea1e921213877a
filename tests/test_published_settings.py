"""The published recipes' settings, written out, so that a changed default cannot move them."""

import pytest

from kpgan_jax.recipes import RECIPES

UNSET = """
    init_from train valid test unlabelled max_train_docs max_unlabelled_docs id_column title_column abstract_column
    keyphrase_column keyphrase_separator encoding encoder_parts
"""
CATSEQ = dict.fromkeys(UNSET.split()) | {
    "workdir": "",
    "seed": 9527,
    "precision": "auto",
    "skip_bad_records": False,
    "max_valid_docs": 2000,
    "remove_duplicates": True,
    "max_source_tokens": 400,
    "max_phrases": 14,
    "max_phrase_tokens": 6,
    "vocabulary_size": 50_002,
    "min_word_count": 1,
    "min_output_count": 0,
    "source_spelling": False,
    "separate_absent": False,
    "guess_titles": False,
    "lone_phrases": False,
    "min_lexicon_count": 1,
    "neighbour_terms": 0,
    "embedding_size": 100,
    "encoder_size": 150,
    "encoder_layers": 1,
    "title_encoder": False,
    "target_encoder": False,
    "coverage": False,
    "review": False,
    "dropout": 0.1,
    "encoder_dropout": 0.0,
    "word_dropout": 0.0,
    "phrase_dropout": 0.0,
    "language_dropout": 0.0,
    "case_dropout": 0.0,
    "tokens": "chan",
    "spelling_features": False,
    "bottleneck_size": 0,
    "overlap_score": 0.0,
    "pointer_attention": False,
    "lexical_features": False,
    "context_layers": 0,
    "context_bert": "google-bert/bert-base-uncased",
    "decoding": "greedy",
    "max_length": 60,
    "beam_size": 10,
    "consensus_samples": 64,
    "clip_norm": 1.0,
    "mle_epochs": 20,
    "mle_batch_size": 12,
    "mle_learning_rate": 1e-3,
    "mle_averaging": 0.0,
    "mle_validate_every": 4000,
    "mle_criterion": "f1",
    "mle_patience": 4,
    "gan_iterations": 0,
    "gan_stop_margin": 0.05,
    "discriminator": "list",
    "rescore": True,
    "d_lists_phrases": True,
    "d_frozen_layers": 0,
    "d_embedding_size": 200,
    "bert": "google-bert/bert-base-uncased",
    "bert_max_tokens": 384,
    "d_epochs": 5,
    "d_batch_size": 3,
    "d_learning_rate": 2e-5,
    "d_weight_decay": 0.01,
    "d_validate_every": 500,
    "d_patience": 2,
    "d_valid_docs": 200,
    "g_epochs": 20,
    "g_batch_size": 32,
    "g_samples": 1,
    "g_optimiser": "adam",
    "g_learning_rate": 5e-5,
    "g_averaging": 0.0,
    "g_validate_every": 400,
    "g_patience": 4,
}
BASELINES = {
    "catseq": {},
    "catseq-d": {"target_encoder": True},
    "catseq-corr": {"coverage": True, "review": True},
    "catseq-tg": {"title_encoder": True},
}
WITH_2RF1 = {"separate_absent": True, "gan_iterations": 1, "discriminator": "2rf1", "g_validate_every": 4000}
DEPARTURES = {
    **BASELINES,
    **{f"{name}-2rf1": settings | WITH_2RF1 for name, settings in BASELINES.items()},
    "lancioni": {"max_train_docs": 2000, "separate_absent": True, "gan_iterations": 2},
    "swaminathan": {
        "vocabulary_size": 100_002,
        "embedding_size": 300,
        "mle_batch_size": 64,
        "gan_iterations": 2,
        "discriminator": "hierarchical",
        "d_batch_size": 32,
        "d_learning_rate": 1e-3,
        "g_batch_size": 64,
        "g_optimiser": "adagrad",
        "g_learning_rate": 5e-4,
    },
}


@pytest.mark.parametrize("name", sorted(RECIPES.keys() - {"default", "compact"} | DEPARTURES.keys()))
def test_every_setting_has_its_published_value(name):
    assert RECIPES[name].settings() == CATSEQ | DEPARTURES[name]
