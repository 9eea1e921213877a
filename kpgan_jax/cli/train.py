"""kpgan-train --workdir=DIR [--recipe=NAME] [--train=DATA] [--valid=DATA] [--SETTING=VALUE ...]

Trains a keyphrase generator. A flag overrides the recipe's setting; the defaults shown are those of the default recipe.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

from absl import flags

import kpgan_jax
from kpgan_jax.api import fit
from kpgan_jax.cli import shell
from kpgan_jax.config import Config
from kpgan_jax.config.flat import setting_type
from kpgan_jax.recipes import RECIPES

_DEFINERS: dict[type, Callable[..., Any]] = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
}


def _train(values: flags.FlagValues) -> None:
    given = {field.name: values[field.name].value for field in dataclasses.fields(Config) if values[field.name].present}
    config = kpgan_jax.recipe(values.recipe, **given)
    if values.coordinator:
        from kpgan_jax.runtime.devices import join_hosts

        join_hosts(values.coordinator, values.processes, values.process_id)
    elif values.processes > 1 or values.process_id:
        raise kpgan_jax.KpganError("--processes and --process_id need --coordinator")
    fit(config)


def main() -> None:
    values = flags.FlagValues()
    flags.DEFINE_enum(
        "recipe", None, RECIPES, "The settings to start from. Default: default, or those of --init_from.", values
    )
    for field in dataclasses.fields(Config):
        choices = f"<{'|'.join(field.metadata['choices'])}>: " if "choices" in field.metadata else ""
        define = _DEFINERS[setting_type(field)]
        define(
            field.name,
            None if field.default == "" else field.default,
            choices + field.metadata["help"],
            flag_values=values,
        )
    flags.DEFINE_string("coordinator", None, "HOST:PORT of process 0, to train on several machines.", values)
    flags.DEFINE_integer("processes", 1, "How many processes train together.", 1, None, values)
    flags.DEFINE_integer("process_id", 0, "Which of them this is, from 0.", 0, None, values)
    shell.run(__doc__, values, _train)


if __name__ == "__main__":
    main()
