"""kpgan-report --workdir=DIR --output=FILE.html [--examples=DATA]

Writes a page on one run, finished or not: its scores, why it stopped, its curves and example predictions.
"""

from absl import flags

import kpgan_jax
from kpgan_jax.cli import shell


def _report(values: flags.FlagValues) -> None:
    if not values.workdir or not values.output:
        raise kpgan_jax.UsageError("--workdir and --output are required")
    kpgan_jax.report(**values.flag_values_dict())


def main() -> None:
    """The binary `kpgan-report`."""
    values = flags.FlagValues()
    flags.DEFINE_string("workdir", None, "The run.", values)
    flags.DEFINE_string("output", None, "The HTML file to write.", values)
    flags.DEFINE_string("examples", None, "DATA whose first documents to show. Default: the embedded sample.", values)
    shell.run(__doc__, values, _report)


if __name__ == "__main__":
    main()
