"""Characters that are written by a name: the entities of HTML and XML, and the escapes of the Penn Treebank."""

import html
import re
from collections.abc import Iterator
from html.entities import html5

from kpgan_jax.text.edits import Edit

# Each further round of escaping puts "amp;" after the ampersand. A list that was split at ";" leaves a bare "&amp".
_ENTITY = re.compile(
    r"""&(?P<rounds>(?:amp;|AMP;|\#0?38;)*+)
        (?P<name>(?:\#[0-9]{1,7}|\#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});|(?:amp|nbsp|quot)(?![\w=]))?""",
    re.VERBOSE,
)
_BRACKETS = {"lrb": "(", "rrb": ")", "lsb": "[", "rsb": "]", "lcb": "{", "rcb": "}"}
_BRACKET = re.compile(r"-([lr][rsc]b)-", re.IGNORECASE)
_ESCAPED_MARK = re.compile(r"\\(?=[/*])")
_QUOTATION = re.compile(r"(?<!`)``(?!`)(?:[^`']|'(?!')|`(?!`))*+''")


def entity_edits(text: str) -> Iterator[Edit]:
    """`&iuml;`, `&#239;` and `&amp;iuml;` become the letter. `AT&T` and a name that HTML lacks stay."""
    for match in _ENTITY.finditer(text):
        name = match["name"] or ""
        if name.startswith("#") or name in html5:
            yield Edit(*match.span(), html.unescape(f"&{name}"))
        elif match["rounds"]:
            yield Edit(match.start(), match.end("rounds"), "&")


def bracket_edits(text: str) -> Iterator[Edit]:
    """`-LRB-` and its kin become brackets. One inside a word needs its partner, unlike the LSB of `2-LSB-based`."""
    names = {name.lower() for name in _BRACKET.findall(text)}
    for match in _BRACKET.finditer(text):
        name = match[1].lower()
        start, end = match.span()
        is_in_word = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
        if not is_in_word or {f"l{name[1:]}", f"r{name[1:]}"} <= names:
            yield Edit(start, end, _BRACKETS[name])


def backslash_edits(text: str) -> Iterator[Edit]:
    """Removes the backslash that the Treebank puts before a slash or an asterisk."""
    return (Edit(*match.span(), "") for match in _ESCAPED_MARK.finditer(text))


def quotation_edits(text: str) -> Iterator[Edit]:
    """The doubled grave accents and apostrophes around a quotation, as in the Treebank and LaTeX, become quotes."""
    for match in _QUOTATION.finditer(text):
        yield Edit(match.start(), match.start() + 2, "“")
        yield Edit(match.end() - 2, match.end(), "”")
