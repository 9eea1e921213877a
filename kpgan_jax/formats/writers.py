"""The output formats of `kpgan-predict`. A document's text stays text in each."""

import csv
import html
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Keyphrase, Prediction

Results = Iterable[tuple[Document, Prediction]]

# Control characters, and those that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"\s*(?![+-]\d+([.,]\d+)?$)[=+\-@]|[\t\r]")
_MOST_SHOWN_CHARACTERS = 3000  # of a document in the terminal
_PAGE_START = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Keyphrases</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.55 system-ui, sans-serif; max-width: 48rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
article { border-top: 1px solid #ccc; padding: .8rem 0; overflow-wrap: anywhere }
h2 { font-size: 1.15rem; margin: .1rem 0 } p { white-space: pre-line; margin: .5rem 0 } small { color: #555 }
ul { padding: 0; margin: 0 } mark, .present { background: #ffe58a; color: inherit } .absent { background: #e4e7ee }
li, header span { display: inline-block; margin: .15rem .3rem .15rem 0; padding: 0 .6rem; border-radius: 1rem }
</style>
<header><h1>Keyphrases</h1>
<span class="present">in the text</span><span class="absent">not in the text</span></header>
"""


def _joined(prediction: Prediction, separator: str) -> str:
    return separator.join(phrase.text.replace(";", " ") for phrase in prediction.keyphrases)


def _runs(text: str, prediction: Prediction, start: int, end: int) -> Iterator[tuple[str, bool]]:
    """A stretch of the text in pieces, and whether each is part of a keyphrase."""
    for first, last in sorted(span for phrase in prediction.keyphrases for span in phrase.spans):
        first, last = max(first, start), min(last, end)
        if first < last:
            yield from ((text[start:first], False), (text[first:last], True))
            start = last
    yield text[start:end], False


def _title_and_body(document: Document, prediction: Prediction, show: Callable[[str, bool], str], most: int) -> Any:
    text = document.text
    start = len(text) - len(document.body)
    stretches = ((0, max(start - 1, 0)), (start, min(len(text), start + most)))
    return ["".join(show(*run) for run in _runs(text, prediction, *ends) if run[0]) for ends in stretches]


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def _in_colour(text: str, is_marked: bool) -> str:
    return f"\x1b[1;33m{_printable(text)}\x1b[0m" if is_marked else _printable(text)


def _write_text(results: Results, file: IO[str]) -> None:
    highlights = not os.environ.get("NO_COLOR") and (file.isatty() or bool(os.environ.get("FORCE_COLOR")))
    for document, prediction in results:
        label = _printable(f"[{document.id}] ")
        if highlights:
            title, body = _title_and_body(document, prediction, _in_colour, _MOST_SHOWN_CHARACTERS)
            body += " ..." * (len(document.body) > _MOST_SHOWN_CHARACTERS)
            print(label + "\n".join(filter(None, (title, body))), file=file)
        else:
            print(label + _printable((document.title or document.body)[:100]), file=file)
        for item in prediction.keyphrases:
            print(f"  {item.score:.2f}  {_printable(item.text)}{'' if item.present else ' (absent)'}", file=file)
        file.write("\n" * highlights)


def _write_jsonl(results: Results, file: IO[str]) -> None:
    for _, prediction in results:
        record = {"id": prediction.id, "keyphrases": list(map(vars, prediction.keyphrases))}
        line = json.dumps(record, ensure_ascii=False, default=str)
        print(_UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", line), file=file)


def _write_lines(results: Results, file: IO[str]) -> None:
    file.writelines(_printable(_joined(prediction, ";")) + "\n" for _, prediction in results)


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        value = "; ".join(value)
    elif isinstance(value, dict | list | tuple):
        value = json.dumps(value, ensure_ascii=False, default=str)
    text = "" if value is None else str(value)
    return "'" * bool(_FORMULA.match(text)) + text  # a spreadsheet would run such a cell


def _write_csv(results: Results, file: IO[str]) -> None:
    """Rows wait in a temporary file, since the last record can still bring a column."""
    places: dict[str, int] = {}
    with tempfile.TemporaryFile("w+") as rows:
        for document, prediction in results:
            record = document.record or {"title": document.title, "text": document.body}
            record = record if any(str(name).lower() == "id" for name in record) else {"id": document.id, **record}
            cells = {places.setdefault(str(name), len(places)): _cell(value) for name, value in record.items()}
            row = [cells.get(place, "") for place in range(len(places))]
            print(json.dumps([row, _cell(_joined(prediction, "; "))]), file=rows)
        name = "predicted_keyphrases"
        while name in places:
            name += "_new"
        writer = csv.writer(file)
        writer.writerow([*map(_cell, places or ["id"]), name])
        rows.seek(0)
        writer.writerows([*row, *[""] * (len(places) - len(row)), found] for row, found in map(json.loads, rows))


def _in_html(text: str, is_marked: bool) -> str:
    return f"<mark>{html.escape(text)}</mark>" if is_marked else html.escape(text)


def _list_item(item: Keyphrase) -> str:
    kind = "present" if item.present else "absent"
    return f'<li class="{kind}">{html.escape(item.text)} <small>{item.score:.2f}</small>'


def _write_html(results: Results, file: IO[str]) -> None:
    file.write(_PAGE_START)
    for document, prediction in results:
        title, body = _title_and_body(document, prediction, _in_html, len(document.body))
        items = "".join(map(_list_item, prediction.keyphrases))
        heading = f"<small>{html.escape(str(document.id))}</small>" + f"<h2>{title}</h2>" * bool(title)
        file.write(f"<article>{heading}<p>{body}</p><ul>{items}</ul></article>\n")


WRITERS: dict[str, Callable[[Results, IO[str]], None]] = {
    "text": _write_text,
    "jsonl": _write_jsonl,
    "csv": _write_csv,
    "lines": _write_lines,
    "html": _write_html,
}
