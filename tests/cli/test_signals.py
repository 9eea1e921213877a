import signal
import subprocess
import sys

import pytest

SIGNAL_IN_A_FINALISER = """
import signal, time
from absl import flags
from kpgan_jax.cli import shell

class Doomed:
    def __del__(self):
        signal.raise_signal({number})

def command(values):
    try:
        Doomed()
        time.sleep(60)
        print('slept on')
    finally:
        print("unwound")

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
shell.run("", flags.FlagValues(), command)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_that_comes_while_a_finaliser_runs_still_ends_the_binary(number):
    program = SIGNAL_IN_A_FINALISER.format(number=int(number))
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (128 + number, "unwound\n", "")
