"""Predictions as one HTML page, which runs no script and loads nothing. This format is only written."""

import html
from typing import IO

from kpgan_jax.data.results import Keyphrase
from kpgan_jax.formats.output import Results, highlighted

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


def _in_html(text: str, is_marked: bool) -> str:
    return f"<mark>{html.escape(text)}</mark>" if is_marked else html.escape(text)


def _list_item(phrase: Keyphrase) -> str:
    kind = "present" if phrase.present else "absent"
    return f'<li class="{kind}">{html.escape(phrase.text)} <small>{phrase.score:.2f}</small>'


def write_page(results: Results, file: IO[str]) -> None:
    """Writes each document with its keyphrases marked in the text and listed below it."""
    file.write(_PAGE_START)
    for document, prediction in results:
        title, body = highlighted(document, prediction, _in_html, len(document.body))
        heading = f"<small>{html.escape(str(document.id))}</small>"
        if title:
            heading += f"<h2>{title}</h2>"
        items = "".join(map(_list_item, prediction.keyphrases))
        file.write(f"<article>{heading}<p>{body}</p><ul>{items}</ul></article>\n")
