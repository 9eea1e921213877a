"""kpgan-train --workdir=DIR [--recipe=NAME] [--train=DATA] [--valid=DATA] [--SETTING=VALUE ...]

Trains a keyphrase generator. A flag overrides the recipe's setting. The defaults shown are those
of the default recipe; --show_settings prints those of any other.
"""

import dataclasses
import inspect
from collections.abc import Callable

from absl import flags

import kpgan_jax
from kpgan_jax.api import fit
from kpgan_jax.cli import shell
from kpgan_jax.config import Config
from kpgan_jax.config.flat import setting_type
from kpgan_jax.config.sections import SECTIONS
from kpgan_jax.recipes import RECIPES, override

_DEFINERS: dict[type, Callable[..., object]] = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
}


def _settings_by_heading() -> dict[str, list[str]]:
    """Each setting once, under the section that declares it."""
    return {(section.__doc__ or "").splitlines()[0]: list(inspect.get_annotations(section)) for section in SECTIONS}


def _turns_stage_off(name: str, value: object) -> bool:
    """Whoever does so by a flag may leave that stage's settings standing. One GAN iteration has no stopping rule."""
    return name == "gan_iterations" or (name in ("context_layers", "mle_epochs", "g_epochs") and value == 0)


def _config(values: flags.FlagValues) -> Config:
    """A flag that repeats the recipe's value is no choice of the user's, so it is never refused as idle."""
    recipe = kpgan_jax.recipe(values.recipe, init_from=values.init_from, workdir=values.workdir or "")
    given = {name: values[name].value for name in Config.names() if values[name].present}
    chosen = {
        name: value for name, value in given.items() if _turns_stage_off(name, value) or value != getattr(recipe, name)
    }
    return override(recipe, chosen)


def _flagfile_line(name: str, value: object) -> str:
    if value is None or (name == "workdir" and not value):
        return f"# --{name} is not set"
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no{name}"
    text = shell.as_flag_value(value)
    if text != text.rstrip() or "\n" in text or "\r" in text:
        raise kpgan_jax.UsageError(f"a flagfile cannot hold the white space of {name}={text!r}; leave that flag out")
    return f"--{name}={text}"


def _as_flagfile(recipe: str | None, config: Config) -> str:
    if recipe is None and not config.init_from:
        recipe = "default"
    lines = [_flagfile_line("recipe", recipe)]
    for heading, names in _settings_by_heading().items():
        lines += ["", f"# {heading}", *(_flagfile_line(name, getattr(config, name)) for name in names)]
    return "\n".join(lines)


def _train(values: flags.FlagValues) -> None:
    config = _config(values)
    if values.show_settings:
        print(_as_flagfile(values.recipe, config))
        return
    if not config.workdir:
        raise kpgan_jax.UsageError("--workdir is required")
    if values.coordinator:
        from kpgan_jax.runtime.devices import join_hosts

        join_hosts(values.coordinator, values.processes, values.process_id)
    elif values.processes > 1 or values.process_id:
        raise kpgan_jax.UsageError("--processes and --process_id need --coordinator")
    fit(config)


def _define_settings(values: flags.FlagValues) -> None:
    for field in dataclasses.fields(Config):
        default = getattr(RECIPES["default"], field.name)
        choices = f"<{'|'.join(field.metadata['choices'])}>: " if "choices" in field.metadata else ""
        define = _DEFINERS[setting_type(field)]
        define(field.name, None if default == "" else default, choices + field.metadata["help"], flag_values=values)


def main() -> None:
    """The binary `kpgan-train`."""
    values = flags.FlagValues()
    flags.DEFINE_enum(
        "recipe", None, RECIPES, "The settings to start from. Default: default, or those of --init_from.", values
    )
    flags.DEFINE_bool("show_settings", False, "Print every setting as a flagfile, and do not train.", values)
    _define_settings(values)
    flags.DEFINE_string("coordinator", None, "HOST:PORT of process 0, to train on several machines.", values)
    flags.DEFINE_integer("processes", 1, "How many processes train together.", 1, None, values)
    flags.DEFINE_integer("process_id", 0, "Which of them this is, from 0.", 0, None, values)
    groups = _settings_by_heading() | {"Several machines": ["coordinator", "processes", "process_id"]}
    shell.run(__doc__, values, _train, groups)


if __name__ == "__main__":
    main()
