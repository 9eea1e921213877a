"""Saves labelled records in the formats that are read, for the benchmark."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

Paper = dict[str, Any]  # its title, abstract and keyphrases, or some of them
Papers = Iterable[Paper]
Saver = Callable[[Papers, Path], None]

_ENTRIES = {
    "bib": "@article{{p{0},\n title = {{{1}}},\n abstract = {{{2}}},\n keywords = {{{3}}}\n}}\n",
    "ris": "TY  - JOUR\nID  - {0}\nTI  - {1}\nAB  - {2}\nKW  - {3}\nER  -\n",
    "enw": "%0 Journal Article\n%F {0}\n%T {1}\n%X {2}\n%K {3}\n\n",
    "ciw": "PT J\nUT {0}\nTI {1}\nAB {2}\nDE {3}\nER\n\n",
    "xml": "<record><titles><title>{1}</title></titles><abstract>{2}</abstract>"
    "<keywords><keyword>{3}</keyword></keywords></record>\n",
}


def _rows(papers: Papers) -> Iterator[list[str]]:
    yield ["title", "abstract", "keyphrases"]
    for paper in papers:
        cells = paper["title"] or "", paper["abstract"], "; ".join(paper["keyphrases"])
        yield ["".join(filter(str.isprintable, cell)) for cell in cells]


def _json_lines(papers: Papers, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(paper) + "\n" for paper in papers)


def _csv(papers: Papers, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(_rows(papers))


def _parquet(papers: Papers, path: Path) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(papers)), path)


def _spreadsheet(papers: Papers, path: Path) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in _rows(papers):
        sheet.append(row)
    book.save(path)


def _entries(papers: Papers, path: Path) -> None:
    """Braces are left out, since abstracts need not balance them."""
    ending = path.suffix.removeprefix(".")
    _header, *rows = _rows(papers)
    cleaned = ([escape(cell).replace("{", "").replace("}", "") for cell in row] for row in rows)
    text = "".join(_ENTRIES[ending].format(index, *row) for index, row in enumerate(cleaned))
    path.write_text(f"<xml>{text}</xml>" if ending == "xml" else text, "utf-8")


SAVERS: dict[str, Saver] = {"jsonl": _json_lines, "csv": _csv, "parquet": _parquet, "xlsx": _spreadsheet}
SAVERS |= dict.fromkeys(_ENTRIES, _entries)
