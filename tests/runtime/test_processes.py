"""A forked worker, and a compilation cache that a killed process has damaged."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

FORKS = """
import multiprocessing, warnings, kpgan_jax

def inherited(text):
    return model.predict(text)

def loaded(text):
    return kpgan_jax.load().predict(text)

warnings.simplefilter("ignore")
model = kpgan_jax.load()
with multiprocessing.get_context("fork").Pool(1) as pool:
    for work in (inherited, loaded, model.predict):
        try:
            pool.apply_async(work, ["Tabu search"]).get(60)
        except kpgan_jax.KpganError as error:
            print(error)
"""
COMPILES = """
import jax, numpy
from kpgan_jax.runtime import devices
print(jax.jit(lambda x: x * 2)(devices.replicate(numpy.int32(21))))
"""


def run(program, **environment):
    environment = {name: value for name, value in os.environ.items() if "COMPILATION_CACHE" not in name} | environment
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_a_pool_forked_after_loading_fails_with_the_cure():
    assert run(FORKS).stdout.count('multiprocessing.get_context("spawn")') == 3


def test_a_damaged_entry_of_the_compilation_cache_is_replaced_in_silence(tmp_path):
    def entries_after_a_run():
        done = run(COMPILES, KPGAN_CACHE=str(tmp_path))
        assert done.stdout == "42\n" and "Error reading" not in done.stderr
        return {path: path.read_bytes() for path in (tmp_path / "compiled").iterdir()}

    for path, content in entries_after_a_run().items():
        path.write_bytes(content[:50])
    replaced = entries_after_a_run()
    assert min(map(len, replaced.values())) > 50 and entries_after_a_run() == replaced
