"""kpgan-export --model=WORKDIR --output=FOLDER [--iteration=N] [--norescore] [--quantise] [--keep_discriminator]

Writes one iteration as a self-contained folder, which any --model or --init_from can name.
"""

from absl import flags

import kpgan_jax
from kpgan_jax.cli import shell


def _export(values: flags.FlagValues) -> None:
    if not values.model or not values.output:
        raise kpgan_jax.UsageError("--model and --output are required")
    kpgan_jax.export(**values.flag_values_dict())


def main() -> None:
    """The binary `kpgan-export`."""
    values = flags.FlagValues()
    shell.define_model_flags(values)
    flags.DEFINE_string("output", None, "The folder to make.", values)
    flags.DEFINE_bool("quantise", False, "Store large matrices in 8 bits, a quarter of the size.", values)
    flags.DEFINE_bool("keep_discriminator", False, "Write the discriminator too, for load_discriminator.", values)
    shell.run(__doc__, values, _export)


if __name__ == "__main__":
    main()
