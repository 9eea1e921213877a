"""What the binaries share: flag parsing, help, logging and one-line errors."""

import io
import logging
import os
import sys
from collections.abc import Callable

from absl import flags

from kpgan_jax.config import DECODINGS
from kpgan_jax.errors import KpganError


def define_model_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", None, "A workdir of kpgan-train.", flag_values=values)
    flags.DEFINE_integer("iteration", None, "0 is the MLE generator. Default: the best on validation.", 0, None, values)
    flags.DEFINE_integer("top_k", None, "The best N of a ranked list. Default: the model chooses.", 1, None, values)
    flags.DEFINE_enum("decoding", None, DECODINGS, "Default: the model's own, or consensus with --top_k.", values)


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
    logging.getLogger("absl").setLevel(logging.ERROR)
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
