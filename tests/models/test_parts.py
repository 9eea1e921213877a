"""Layers of the user's own, named by `encoder_parts`."""

import inspect

import flax.linen as nn
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import kpgan_jax
from kpgan_jax import KpganError
from kpgan_jax.api import fit
from kpgan_jax.data.batches import pad_sources, tile_targets
from kpgan_jax.models import parts
from kpgan_jax.pipeline.building import generator_shapes, initial_generator
from kpgan_jax.pipeline.searches import rollouts

PAPER = "On tabu search. We study cache design."


class Gated(nn.Module):
    """It looks at neighbouring tokens, has dropout and a scalar weight, and starts as the identity."""

    @nn.compact
    def __call__(self, states, mask, train):
        nearby = nn.Dropout(0.1, deterministic=not train)(nn.Conv(states.shape[-1], 3)(states))
        return states + self.param("gate", nn.initializers.zeros, ()) * nearby


class Mixing(nn.Module):
    @nn.compact
    def __call__(self, states, mask, train):
        return nn.Conv(states.shape[-1], 3)(states)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(parts, "_REGISTERED", {})
    kpgan_jax.register_part("gated")(Gated)


@pytest.mark.parametrize("tiny", ["catseq", "compact"], indirect=True)
def test_teacher_forcing_agrees_with_decoding_at_any_width(tiny):
    _, plain, _, corpus = tiny
    generator = plain.clone(parts=(("mixing", Mixing),))
    params = jax.tree.map(lambda leaf: 2 * leaf, initial_generator(generator, 1))
    narrow, wide = (pad_sources(corpus, np.arange(3), (4, width)) for width in (16, 24))
    drawn = jax.device_get(rollouts(generator, params, narrow, np.arange(4, dtype=np.uint32), 12, 1, False))
    forced = jax.jit(generator.apply)(params, wide, tile_targets(drawn.ids[:, 0], drawn.lengths[:, 0], 12))
    assert_allclose(forced, drawn.log_probs[:, 0], atol=1e-4)


def test_a_part_is_added_in_fine_tuning_and_is_trained_stored_and_exported(tmp_path, monkeypatch, toy_settings):
    monkeypatch.chdir(tmp_path)
    data = {"train": toy_settings["train"], "remove_duplicates": False}
    sizes = {name: toy_settings[name] for name in ("embedding_size", "encoder_size", "max_length", "precision")}
    plain = kpgan_jax.train(kpgan_jax.recipe("catseq", workdir="plain", mle_epochs=0, **sizes, **data))
    added = {"init_from": "plain", "encoder_parts": "gated", **data}
    untrained = kpgan_jax.train(kpgan_jax.recipe(workdir="untrained", mle_epochs=0, **added))
    assert untrained.predict(PAPER) == plain.predict(PAPER)

    steps = {"mle_epochs": 2, "mle_criterion": "loss", "mle_learning_rate": 0.02}
    tuned = kpgan_jax.train(kpgan_jax.recipe(workdir="tuned", **steps, **added))
    assert tuned.params["params"]["part_gated"]["gate"] != 0
    kpgan_jax.export("tuned", "export")
    assert kpgan_jax.load("export").predict(PAPER) == tuned.predict(PAPER)
    with pytest.raises(KpganError, match="another architecture.*encoder_parts=gated"):
        fit(kpgan_jax.recipe(workdir="without", init_from="export", encoder_parts=None, **data))

    kpgan_jax.register_part("gated")(Mixing)
    for stored in ("tuned", "export"):
        with pytest.raises(KpganError, match="do not fit the encoder_parts gated as they are registered now"):
            kpgan_jax.load(stored)
    parts._REGISTERED.clear()
    with pytest.raises(KpganError, match=r"first import the Python file that calls kpgan_jax.register_part\('gated'"):
        kpgan_jax.load("export")


@pytest.mark.parametrize("names, message", [("gated, other", "'other', which is not"), ("gated,gated", "twice")])
def test_wrong_names_are_refused_before_the_run_begins(tmp_path, names, message):
    with pytest.raises(KpganError, match=message):
        fit(kpgan_jax.recipe("catseq", workdir=tmp_path / "run", encoder_parts=names))
    assert not (tmp_path / "run").exists()


def test_only_a_named_flax_module_is_registered():
    with pytest.raises(KpganError, match="takes a name"):
        kpgan_jax.register_part("two, names")
    register = inspect.unwrap(kpgan_jax.register_part("function"))  # without the checks of types that pytest adds
    with pytest.raises(KpganError, match="must be a subclass of flax.linen.Module"):
        register(lambda states, mask, train: states)


@pytest.mark.parametrize("tiny", ["catseq"], indirect=True)
@pytest.mark.parametrize("result", [lambda states: states[..., :1], lambda states: (states, states)])
def test_a_part_must_keep_the_shape_of_the_states(tiny, result):
    class Wrong(nn.Module):
        def __call__(self, states, mask, train):
            return result(states)

    with pytest.raises(KpganError, match="Wrong must return states of the shape"):
        generator_shapes(tiny[1].clone(parts=(("wrong", Wrong),)))
