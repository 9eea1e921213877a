"""What the binaries share: flag parsing, help, logging and one-line errors."""

import dataclasses
import io
import logging
import os
import sys
from collections.abc import Callable, Mapping, Sequence

from absl import flags
from absl import logging as library_log

from kpgan_jax import __version__
from kpgan_jax.cli.signals import unwind_on_signals
from kpgan_jax.config.sections import DECODINGS, Columns
from kpgan_jax.errors import KpganError, UsageError
from kpgan_jax.runtime.tuning import collect_garbage_seldom, set_xla_flags

Command = Callable[[flags.FlagValues], None]
Groups = Mapping[str, Sequence[str]]  # names of flags, by their heading in the help

_CLEAR_LINE = "\r\x1b[K"
_COMMON_HELP = """Common flags:
  --flagfile
      Read flags from a file, one per line.
  --quiet
      Show only warnings and errors, and no progress.
  --version
      Print the version and exit."""


def as_flag_value(value: object) -> str:
    """As one would type it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return ",".join(value)
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def define_model_flags(values: flags.FlagValues) -> None:
    """Which model to load."""
    flags.DEFINE_string("model", None, "A workdir, an exported folder or a Hub id. Default: bundled.", values)
    flags.DEFINE_integer("iteration", None, "0 is the MLE generator. Default: the best on validation.", 0, None, values)
    flags.DEFINE_bool("rescore", True, "Rank by the per-phrase discriminator too, if the model has one.", values)


def define_reading_flags(values: flags.FlagValues) -> None:
    """How to read DATA, and how to decode it."""
    flags.DEFINE_integer("top_k", None, "The best N of a ranked list. Default: the model chooses.", 1, None, values)
    flags.DEFINE_integer("absent", None, "So many absent phrases. Default: those that are likely.", 0, None, values)
    flags.DEFINE_float("min_score", None, "Leave out phrases with a lower score.", 0, 1, values)
    flags.DEFINE_enum("decoding", None, DECODINGS, "Default: the model's own.", values)
    for field in dataclasses.fields(Columns):
        define = flags.DEFINE_bool if field.type is bool else flags.DEFINE_string
        define(field.name, field.default, field.metadata["help"], values)  # type: ignore[arg-type]


def _flag_help(flag: flags.Flag[object]) -> str:
    name = f"--[no]{flag.name}" if flag.boolean else f"--{flag.name}"
    text = flag.help or ""
    if flag.default is not None:
        text += f" Default: {as_flag_value(flag.default)}."
    return f"  {name}\n{flags.text_wrap(text, 100, ' ' * 6)}"


def _help(usage: str, values: flags.FlagValues, groups: Groups) -> str:
    grouped = {name for names in groups.values() for name in names}
    paragraphs = [usage.strip(), "\n".join(_flag_help(values[name]) for name in values if name not in grouped)]
    for heading, names in groups.items():
        paragraphs.append("\n".join([f"{heading}:", *(_flag_help(values[name]) for name in names)]))
    return "\n\n".join([*paragraphs, _COMMON_HELP])


class _LogFormatter(logging.Formatter):
    """On a terminal, a line takes the place of any progress bar. In a redirected log, progress has its time."""

    def format(self, record: logging.LogRecord) -> str:
        """The line to write."""
        message = super().format(record)
        if sys.stderr.isatty():
            return _CLEAR_LINE + message
        if record.levelno >= logging.WARNING:
            return message
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {message}"


def _start_log(is_quiet: bool) -> None:
    if is_quiet or not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    handler = logging.StreamHandler()
    handler.setFormatter(_LogFormatter())
    logger = logging.getLogger("kpgan_jax")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.WARNING if is_quiet else logging.INFO)
    library_log.set_verbosity(library_log.FATAL)  # Orbax logs a traceback of each error before raising it


def _parse(values: flags.FlagValues) -> None:
    try:
        extra = values(sys.argv)[1:]
    except (flags.Error, ValueError) as error:  # the second is for --noflag=value, and a flagfile that is not text
        raise UsageError(str(error).removeprefix("ERROR:: ")) from error
    if extra:
        raise UsageError(f"unexpected argument {extra[0]!r}; flags look like --name=value, and a glob needs quotes")


def _parse_and_run(values: flags.FlagValues, command: Command) -> None:
    flags.DEFINE_bool("quiet", False, "", values)
    flags.DEFINE_bool("version", False, "", values)
    _parse(values)
    if values.version:
        print(f"kpgan-jax {__version__}")
        return
    _start_log(values.quiet)
    del values.quiet, values.version  # so that a command can pass all of its flags on as keywords
    unwind_on_signals()
    set_xla_flags()
    collect_garbage_seldom()
    command(values)


def run(usage: str, values: flags.FlagValues, command: Command, groups: Groups | None = None) -> None:
    """Parses the command line and calls `command`. Exits with 2 on a usage error, and with 1 on any other error.

    The help shows `usage`, and then the flags, under the headings that `groups` gives them.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        if {"-h", "-help", "--help", "--helpfull"} & set(sys.argv[1:]):
            print(_help(usage, values, groups or {}))
        else:
            _parse_and_run(values, command)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (UsageError, flags.Error) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except (KpganError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
