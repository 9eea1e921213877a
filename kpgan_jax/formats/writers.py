"""The formats that predictions are written in.

To add one, write a `Writer` in the module that reads the format, and list it here. Its name becomes a choice of
`--format`, and the ending of `--output` that selects it. A document's text must stay text in every format.
"""

from collections.abc import Callable
from typing import IO

from kpgan_jax.formats import delimited, json_records, phrase_lines, terminal, web_page
from kpgan_jax.formats.output import Results

Writer = Callable[[Results, IO[str]], None]

WRITERS: dict[str, Writer] = {
    "text": terminal.write_text,
    "jsonl": json_records.write_json_lines,
    "csv": delimited.write_csv,
    "lines": phrase_lines.write_phrase_lines,
    "html": web_page.write_page,
}
