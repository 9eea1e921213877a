"""A setting that would be ignored, or that stops all learning, is refused before anything is read or written."""

from pathlib import Path

import pytest

from experiments.planning import parse_run
from kpgan_jax import KpganError, recipe
from kpgan_jax.api import fit
from kpgan_jax.recipes import RECIPES
from kpgan_jax.rewards.choice import choose_reward
from kpgan_jax.training.setting_checks import check_settings, require_supported

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
STUDY_LINES = [
    line.removeprefix("--run=")
    for path in sorted(EXPERIMENTS.glob("study-*.flags"))
    for line in path.read_text().splitlines()
    if line.startswith("--run=")
]
GAN_STAGES_ALONE = [
    "catseq-2rf1 after=catseq mle_epochs=0 max_train_docs=20000",
    "swaminathan after=catseq mle_epochs=0 max_train_docs=20000 embedding_size=100 separate_absent=true",
    "lancioni after=catseq mle_epochs=0",
]


def check(config, **others):
    config, reward = choose_reward(config, None)
    require_supported(config, reward)
    check_settings(config, reward, **others)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("catseq", {"clip_norm": 0}, "clip_norm must be above 0"),
        ("catseq", {"mle_learning_rate": 0}, "mle_learning_rate must be above 0"),
        ("lancioni", {"d_epochs": 0}, "d_epochs must be above 0"),
        ("default", {"g_learning_rate": 0}, "g_learning_rate must be above 0"),
        ("catseq-2rf1", {"g_epochs": 0}, "g_epochs must be above 0"),
        ("catseq", {"test": "x", "remove_duplicates": False}, "test would be ignored without remove_duplicates"),
        ("lancioni", {"d_frozen_layers": 6}, "d_frozen_layers would be ignored without discriminator=phrase"),
        ("default", {"lone_phrases": False, "decoding": "consensus"}, "needs g_epochs=0"),
        ("catseq", {"discriminator": "2rf1"}, "discriminator would be ignored without gan_iterations above 0"),
        ("catseq", {"context_bert": "x"}, "context_bert would be ignored without context_layers above 0"),
        ("catseq", {"neighbour_terms": 8}, "neighbour_terms would be ignored without lone_phrases"),
        ("swaminathan", {"bert": "x"}, "bert would be ignored without discriminator=list or phrase"),
        ("catseq-2rf1", {"d_epochs": 1}, "d_epochs would be ignored without a discriminator that learns"),
        ("default", {"max_unlabelled_docs": 9}, "max_unlabelled_docs would be ignored without unlabelled"),
        (None, {"init_from": "bundled", "g_epochs": 1}, "g_epochs would be ignored without gan_iterations above 0"),
    ],
)
def test_refusals(tmp_path, name, settings, message):
    with pytest.raises(KpganError, match=message):
        fit(recipe(name, workdir=tmp_path / "run", train="no-such-file.jsonl", **settings))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("line", [*RECIPES, *STUDY_LINES, *GAN_STAGES_ALONE])
def test_every_recipe_and_every_run_of_the_studies_is_accepted_in_silence(line, caplog):
    name, settings = parse_run(line)
    origin = recipe("catseq", separate_absent=True, vocabulary_size=20_002) if "after" in settings else None
    name, init_from = settings.pop("recipe"), settings.pop("after", None)
    settings = {key: value for key, value in settings.items() if key not in ("seeds", "scored")}
    check(recipe(name, init_from=init_from, test="x", **settings), origin=origin)
    assert not caplog.text


def test_turning_a_stage_off_leaves_its_settings_standing_with_a_warning(caplog):
    check(recipe("lancioni", d_epochs=1, gan_iterations=0))
    assert "not used without gan_iterations above 0: d_epochs" in caplog.text


def test_an_idle_setting_passes_in_the_run_that_began_with_it_but_not_in_one_that_starts_from_that():
    config = recipe("catseq", test="x", remove_duplicates=False)
    check(config, resumed=config)
    with pytest.raises(KpganError, match="test would be ignored"):
        check(config, origin=config)
