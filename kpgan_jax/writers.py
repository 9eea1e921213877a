"""The output formats of `kpgan-predict`. A document's text stays text in each."""

import csv
import html
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict
from itertools import groupby
from typing import IO

from kpgan_jax.data.documents import Document
from kpgan_jax.results import Prediction

Results = Iterable[tuple[Document, Prediction]]

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_PAGE_START = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Keyphrases</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 48rem; margin: 2rem auto; padding: 0 1rem }
article { border-top: 1px solid #ccc } h2 { font-size: .9rem; color: #555 } p { white-space: pre-line }
ul { padding: 0 } li { display: inline-block; margin: .15rem; padding: 0 .5rem; border-radius: 1rem; background: #ddd }
mark, .present { background: #ffe58a }
</style>
"""


def _joined(prediction: Prediction, separator: str) -> str:
    return separator.join(phrase.text.replace(";", " ") for phrase in prediction.keyphrases)


def _write_text(results: Results, file: IO[str]) -> None:
    for document, prediction in results:
        lines = [f"[{document.id}] {(document.title or document.body)[:100]}"]
        lines += [
            f"  {item.score:.2f}  {item.text}{'' if item.present else ' (absent)'}" for item in prediction.keyphrases
        ]
        print("\n".join(_UNPRINTABLE.sub(" ", line) for line in lines), file=file)


def _write_jsonl(results: Results, file: IO[str]) -> None:
    file.writelines(json.dumps(asdict(prediction), ensure_ascii=False, default=str) + "\n" for _, prediction in results)


def _write_lines(results: Results, file: IO[str]) -> None:
    file.writelines(_joined(prediction, ";") + "\n" for _, prediction in results)


def _write_csv(results: Results, file: IO[str]) -> None:
    writer = csv.writer(file)
    writer.writerow(("id", "title", "predicted_keyphrases"))
    for document, prediction in results:
        cells = (str(document.id), document.title or "", _joined(prediction, "; "))
        # A spreadsheet would run such a cell as a formula.
        writer.writerow("'" * cell.lstrip().startswith(("=", "+", "-", "@")) + cell for cell in cells)


def _marked(text: str, prediction: Prediction) -> str:
    inside = {offset for phrase in prediction.keyphrases for span in phrase.spans for offset in range(*span)}
    runs = groupby(enumerate(text), lambda item: item[0] in inside)
    escaped = ((is_marked, html.escape("".join(character for _, character in run))) for is_marked, run in runs)
    return "".join(f"<mark>{run}</mark>" if is_marked else run for is_marked, run in escaped)


def _write_html(results: Results, file: IO[str]) -> None:
    file.write(_PAGE_START)
    for document, prediction in results:
        items = "".join(
            f'<li class="{"present" if phrase.present else "absent"}" title="{phrase.score}">{html.escape(phrase.text)}'
            for phrase in prediction.keyphrases
        )
        heading = html.escape(str(document.id))
        file.write(
            f"<article><h2>{heading}</h2><p>{_marked(document.text, prediction)}</p><ul>{items}</ul></article>\n"
        )


WRITERS: dict[str, Callable[[Results, IO[str]], None]] = {
    "text": _write_text,
    "jsonl": _write_jsonl,
    "csv": _write_csv,
    "lines": _write_lines,
    "html": _write_html,
}
