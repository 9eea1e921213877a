"""kpgan-eval --data=DATA[,DATA] [--model=MODEL | --predictions=FILE[,FILE]] [--baseline=MODEL] [--json]

Scores a model, or anyone's predictions, against gold keyphrases.
"""

import json

from absl import flags

import kpgan_jax
from kpgan_jax.cli import shell
from kpgan_jax.evaluation.protocols import PROTOCOLS
from kpgan_jax.evaluation.table import format_report
from kpgan_jax.runtime.tuning import tune_process


def _evaluate(values: flags.FlagValues) -> None:
    if not values.data:
        raise kpgan_jax.UsageError("--data is required")
    tune_process()
    options = values.flag_values_dict()
    as_json = options.pop("json")
    reports = kpgan_jax.evaluate(**options)
    print("\n".join(map(json.dumps, reports)) if as_json else "\n\n".join(map(format_report, reports)))


def main() -> None:
    """The binary `kpgan-eval`."""
    values = flags.FlagValues()
    flags.DEFINE_list("data", None, "Labelled DATA, one or several.", values)
    flags.DEFINE_list(
        "predictions",
        None,
        "A file per data set: lines of ;-separated phrases, or JSON Lines. Several files for one set are runs, such as "
        "seeds, and give means and standard deviations.",
        values,
    )
    flags.DEFINE_string("prediction_separator", None, "What stands between predicted phrases, if not ';'.", values)
    shell.define_model_flags(values)
    shell.define_reading_flags(values)
    flags.DEFINE_string("baseline", None, "A model to compare with, in a paired bootstrap.", values)
    flags.DEFINE_integer("baseline_iteration", None, "Its iteration; alone, another one of --model.", 0, None, values)
    flags.DEFINE_list("baseline_predictions", None, "Or files to compare with, as for --predictions.", values)
    flags.DEFINE_integer(
        "bootstrap", None, "Resampled sets for 95% intervals. 2000 with a baseline.", 100, None, values
    )
    flags.DEFINE_bool("mean", False, "Also report the mean over the data sets.", values)
    flags.DEFINE_enum(
        "protocol", "chan", PROTOCOLS, "Whose conventions to score by; exact also tells GPT-4 from GPT-2.", values
    )
    flags.DEFINE_bool(
        "gold_stemmed", None, "Whether gold phrases are stems already. Default: told from the data.", values
    )
    flags.DEFINE_string("per_document", None, "Also write each document's scores to this .csv or .jsonl file.", values)
    flags.DEFINE_bool("json", False, "One line of JSON per data set, with every score in 0..1.", values)
    shell.run(__doc__, values, _evaluate)


if __name__ == "__main__":
    main()
