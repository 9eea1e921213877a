"""The allocator belongs to the host program, unless the whole process is ours."""

import os
import platform
import subprocess
import sys

import pytest

PROGRAM = """
import sys

sys.addaudithook(lambda event, details: event == "ctypes.dlsym" and details[1] == "mallopt" and print("mallopt"))
import kpgan_jax

kpgan_jax.load().predict("Tabu search")
print("predicted")
kpgan_jax.runtime.tuning.tune_process()
"""


@pytest.mark.slow
@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is tuned")
def test_importing_loading_and_predicting_leave_malloc_alone():
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["predicted", "mallopt"], done.stderr  # the last shows that the hook sees a call
