"""The tags of HTML, JATS and MathML, told from angle brackets that are text.

A parser of these languages would take `List<T>` and `<drug, disease>` for tags, and gives no offsets for what it keeps.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kpgan_jax.text.edits import PARAGRAPH, Edit
from kpgan_jax.text.tokens import Span

_NAME = r"(?:(?P<prefix>[A-Za-z]\w*+):)?(?P<name>[A-Za-z][\w-]*+)"
_ATTRIBUTE = r"""\s++[\w:.-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<>]*+'|[^\s"'<>]++)"""
_SWITCH = r"\s++(?:controls|download|hidden|itemscope|noshade|nowrap|open)\b"  # an attribute with no value
_TAG = re.compile(rf"<(?P<closes>/)?{_NAME}(?P<attributes>(?:{_ATTRIBUTE}|{_SWITCH})*+)\s*+(?P<empty>/)?>")
_CLOSING = re.compile(rf"</{_NAME}\s*+>")
_DECLARATION = re.compile(r"<!--(?:(?!<!--|-->).)*+-->|<\?[A-Za-z][^<>]*+(?<=\?)>|<!(?i:doctype)[^<>]*+>", re.DOTALL)
_CHARACTER_DATA = re.compile(r"<!\[CDATA\[(?:(?!<!\[CDATA\[|]]>).)*+]]>", re.DOTALL)

_MATHML = frozenset(
    """
    maction menclose merror mfenced mfrac mi mmultiscripts mn mo mover mpadded mprescripts mroot mrow ms mspace msqrt
    mstyle msub msubsup msup mtext munder munderover none semantics
    """.split()
)
_FORMULAS = frozenset("alternatives equationsource formula inline-formula inlineequation math tex tex-math".split())
_BOLD = frozenset("b bold strong".split())
_RAISED = frozenset("sup superscript".split())
# These may stand inside a word. Any other tag parts the words around it.
_INLINE = frozenset(
    """
    a abbr bi big cite code em emph emphasis font hi i inf ins it ital italic mark monospace named-content overline
    roman sans-serif sc scp small smallcaps span styled-content sub subscript tt u ul underline var wbr
    """.split()
).union(_MATHML, _FORMULAS, _BOLD, _RAISED)
_BLOCKS = frozenset(
    """
    abstract abstracttext article-title blockquote body caption copyrightinformation dd disp-formula div dt h1 h2 h3 h4
    h5 h6 heading hr kwd label li list-item p para sec section section-title simple-para st td th title tr
    """.split()
)
_HIDDEN = frozenset("annotation annotation-xml mphantom script style".split())
# These are tags even if nothing closes them: HTML allows that, or a title or keyword was cut short.
_OFTEN_UNCLOSED = frozenset("b bold br BR em hr i img inf italic li LI p P sub SUB sup SUP wbr".split())
_PREFIXES = frozenset(("jats", "mml"))

_EXPONENT = re.compile(r"(?<=\d)<[^<>]*+>[-+−]?(?:\d|(?!st|nd|rd|th)[a-z])")
_NOTE_MARK = re.compile(r"(?<=[a-z]{5})<[^<>]*+>\d[\d,–-]*+<")
_CITATION = re.compile(r"""<[^<>]*ref-type=["'](?:bibr|fn|aff)\b""")
_RUN_IN_HEADING = re.compile(r"(?<=[a-z]{4})(?:</[\w:]{1,40}>){1,3}[A-Z]")
_WORD_IN_FORMULA = re.compile(r"\s*+[a-z]{3,}+\s*+")
_NEXT_OPERAND = re.compile(r"\s*+<(?:\w++:)?m[in]\b")
_SPACE = re.compile(r"\s*+")
_MOST_TAG_CHARACTERS = 300  # that a span grows by, for each tag that it takes in


class _Tag(NamedTuple):
    start: int
    end: int
    name: str  # in lower case, less any prefix
    opens: bool
    closes: bool


def _is_markup(match: re.Match[str], closed: set[str]) -> bool:
    name = match["name"]
    if match["closes"] or match["empty"] or match["prefix"] in _PREFIXES or name in closed:
        return True
    if match["attributes"].endswith(('"', "'")):
        return True
    is_type_parameter = len(name) == 1 and match.string[match.start() - 1 : match.start()].isalnum()
    return name in _OFTEN_UNCLOSED and not is_type_parameter


def _tags(text: str, context: str) -> Iterator[_Tag]:
    closed = {match["name"] for part in (text, context) for match in _CLOSING.finditer(part)}
    for match in _TAG.finditer(text):
        if _is_markup(match, closed):
            opens = not match["closes"] and not match["empty"]
            yield _Tag(*match.span(), match["name"].lower(), opens, bool(match["closes"]))


def _unseen_elements(text: str, tags: list[_Tag]) -> dict[int, int]:
    """The start and end of each element that is no part of the prose: a citation's number, or TeX beside MathML."""
    unseen: dict[int, int] = {}
    starts: dict[str, int] = {}  # by name, the index of the tag that opened such an element
    for index, tag in enumerate(tags):
        if tag.opens and (tag.name in _HIDDEN or tag.name == "tex-math" or _CITATION.match(text, tag.start, tag.end)):
            starts[tag.name] = index
        elif tag.closes and tag.name in starts:
            first = starts.pop(tag.name)
            neighbours = {other.name for other in (*tags[first - 1 : first], *tags[index + 1 : index + 2])}
            if tag.name != "tex-math" or "math" in neighbours:
                unseen[tags[first].start] = tag.end
    return unseen


def _operators(text: str, tags: list[_Tag]) -> dict[int, str]:
    """What MathML shows by layout alone, by the start of the tag where it is written out: 1/2 is not 12."""
    operators: dict[int, str] = {}
    parents: list[tuple[_Tag, list[_Tag]]] = []  # the open elements, each with its children so far
    for tag in (tag for tag in tags if tag.name in _MATHML):
        if tag.closes and parents:
            parent, children = parents.pop()
            if len(children) == 2 and (parent.name == "mfrac" or (parent.name, children[0].name) == ("msup", "mn")):
                operators[children[1].start] = "/" if parent.name == "mfrac" else "^"
            if tag.name in ("mi", "mo", "mtext") and _WORD_IN_FORMULA.fullmatch(text, parent.end, tag.start):
                operators[tag.start] = " " if _NEXT_OPERAND.match(text, tag.end) else ""
        elif tag.opens:
            if parents:
                parents[-1][1].append(tag)
            parents.append((tag, []))
    return operators


def _replacement(text: str, tag: _Tag, run_start: int) -> str:
    """What stands for a tag. `run_start` is where the unbroken run of tags that it belongs to starts."""
    if tag.name in _BLOCKS:
        return PARAGRAPH
    if tag.name not in _INLINE:
        return " "
    if tag.opens and tag.name in _RAISED and _EXPONENT.match(text, tag.start):
        return "^"  # 10<sup>6</sup> is not 106
    if tag.opens and tag.name in _RAISED and _NOTE_MARK.match(text, tag.start):
        return " "  # cancer<sup>12</sup> is cancer
    if tag.closes and tag.name in _BOLD and _RUN_IN_HEADING.match(text, run_start):
        return PARAGRAPH
    return ""


def _extent(text: str, tag: _Tag, previous_end: int) -> Span:
    """A tag, with any white space beside it that only lays a formula out."""
    start, end = tag.start, tag.end
    if tag.name in _MATHML or (tag.name in _FORMULAS and not tag.opens):
        start = previous_end + len(text[previous_end:start].rstrip())
    if tag.name in _MATHML or (tag.name in _FORMULAS and tag.opens):
        end = _SPACE.match(text, end).end()  # type: ignore[union-attr]
    return start, end


def tag_edits(text: str, context: str) -> Iterator[Edit]:
    """Removes tags. `context` is the whole document, where an element may be closed."""
    tags = list(_tags(text, context))
    unseen = _unseen_elements(text, tags)
    operators = _operators(text, tags)
    done = run_start = 0
    for tag in tags:
        if tag.start < done:
            continue
        if tag.start > done:
            run_start = tag.start
        if tag.start in unseen:
            edit = Edit(tag.start, unseen[tag.start], "")
        else:
            edit = Edit(*_extent(text, tag, done), operators.get(tag.start) or _replacement(text, tag, run_start))
        done = edit.end
        yield edit


def declaration_edits(text: str) -> Iterator[Edit]:
    """Removes comments, processing instructions and the document type."""
    return (Edit(*match.span(), "") for match in _DECLARATION.finditer(text))


def character_data_edits(text: str) -> Iterator[Edit]:
    """Removes the marks around a CDATA section."""
    for match in _CHARACTER_DATA.finditer(text):
        yield Edit(match.start(), match.start() + len("<![CDATA["), "")
        yield Edit(match.end() - len("]]>"), match.end(), "")


def with_whole_elements(text: str, span: Span) -> Span:
    """Widens a span over the tags at its ends whose partners it holds: `k</i>-means` becomes `<i>k</i>-means`."""
    start, end = span
    unopened: list[str] = []
    unclosed: list[str] = []
    for match in _TAG.finditer(text, start, end):
        if match["closes"] and unclosed[-1:] == [match["name"]]:
            unclosed.pop()
        elif match["empty"]:
            continue
        elif match["closes"]:
            unopened.append(match["name"])
        else:
            unclosed.append(match["name"])
    for name in unopened:
        before = _TAG.fullmatch(text, text.rfind("<", max(start - _MOST_TAG_CHARACTERS, 0), start), start)
        if before and before["name"] == name and not before["closes"]:
            start = before.start()
    for name in reversed(unclosed):
        after = _CLOSING.match(text, end)
        if after and after["name"] == name:
            end = after.end()
    return start, end
