"""What the binaries share: flag parsing, help, logging and one-line errors."""

import dataclasses
import io
import logging
import os
import signal
import sys
from collections.abc import Callable

from absl import flags
from absl import logging as library_log

from kpgan_jax.config import Config
from kpgan_jax.config.sections import DECODINGS, Columns
from kpgan_jax.errors import KpganError
from kpgan_jax.runtime.tuning import tune_process


def define_model_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", None, "A workdir, an exported folder or a Hub id. Default: bundled.", values)
    flags.DEFINE_integer("iteration", None, "0 is the MLE generator. Default: the best on validation.", 0, None, values)
    flags.DEFINE_bool("rescore", True, "Rank by the per-phrase discriminator too, if the model has one.", values)


def define_reading_flags(values: flags.FlagValues) -> None:
    """How to read DATA, and how to decode it."""
    flags.DEFINE_integer("top_k", None, "The best N of a ranked list. Default: the model chooses.", 1, None, values)
    flags.DEFINE_enum("decoding", None, DECODINGS, "Default: the model's own.", values)
    for field in dataclasses.fields(Config):
        if field.name in Columns.names():
            define = flags.DEFINE_bool if field.type is bool else flags.DEFINE_string
            define(field.name, field.default, field.metadata["help"], values)  # type: ignore[arg-type]


def _terminate(number: int, frame: object) -> None:
    sys.exit(128 + number)  # unwinds, so that drafts are removed and locks released


def _help(usage: str, values: flags.FlagValues) -> str:
    lines = [usage.strip(), ""]
    for flag in (values[name] for name in values):
        text = flag.help + ("" if flag.default in (None, False) else f" Default: {flag.default}.")
        lines += [f"  --{'[no]' * flag.boolean}{flag.name}", flags.text_wrap(text, 100, " " * 6)]
    return "\n".join([*lines, "  --flagfile", "      Read flags from a file, one per line."])


def run(usage: str, values: flags.FlagValues, command: Callable[[flags.FlagValues], None]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if {"-h", "-help", "--help", "--helpfull"} & set(sys.argv[1:]):
        print(_help(usage, values))
        return
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("\r\x1b[K" * sys.stderr.isatty() + "%(message)s"))  # over a progress bar
    logger = logging.getLogger("kpgan_jax")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    library_log.set_verbosity(library_log.FATAL)  # Orbax logs a traceback of each error before raising it
    signal.signal(signal.SIGTERM, _terminate)
    tune_process()
    try:
        if extra := values(sys.argv)[1:]:
            raise KpganError(f"unexpected argument {extra[0]!r}; flags look like --name=value, and a glob needs quotes")
        command(values)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (KpganError, flags.Error, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
