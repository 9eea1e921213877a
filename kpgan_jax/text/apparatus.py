"""The parts of a whole paper that are not about its subject: references, running headers and addresses."""

import re
from collections import Counter
from collections.abc import Iterator

from kpgan_jax.text.edits import PARAGRAPH, Edit, Revision
from kpgan_jax.text.tokens import Span

_SHORTEST_PAPER = 5000  # characters
_FEWEST_REPEATS = 3
_HEADING = r"(?im)^[ \t#*]*+(?:[\dIVX]{{1,4}}\.?[ \t]++)?(?:{})[ \t*:.\r]*+$"
_NAMES_OF_REFERENCES = (
    "references?(?: and notes| cited| list)?",
    "(?:literature|works) cited",
    "bibliograph(?:y|ie)",
    "bibliograf[íi]a",
    "r[ée]f[ée]rences(?: bibliographiques)?",
    "refer[eê]ncias(?: bibliogr[áa]ficas)?",
    "literatur(?:verzeichnis)?",
    "参考文献",
    r"\\begin\{thebibliography\}.*",
)
_REFERENCES = re.compile(_HEADING.format("|".join(_NAMES_OF_REFERENCES)))
_APPENDIX = re.compile(_HEADING.format(r"(?:appendi(?:x|ces)|supplementary|annexe?)\b.{0,80}"))
_ADDRESS = re.compile(
    r"""(?<![\w.+-])
        (?: https?:// | www\. | (?:doi:\ ?)?10\.\d{4,9}/ | [\w.+-]{1,64}+@(?=[\w-]++\.\w) )
        [^\s"'<>{}]*+""",
    re.VERBOSE | re.IGNORECASE,
)
_SHORT_LINE = re.compile(r"(?:^|(?<=\f))[^\n\f]{12,150}+(?=[\n\f]|\Z)", re.MULTILINE)
_NUMBER = re.compile(r"\d+")
_HEADER_GAP = 1000  # characters; a line that recurs more closely is part of a table or a list


def _references(text: str) -> Iterator[Span]:
    """From the last heading of that name, unless it is in a table of contents, up to any appendix."""
    if headings := list(_REFERENCES.finditer(text, len(text) // 4)):
        appendix = _APPENDIX.search(text, headings[-1].end())
        yield headings[-1].start(), appendix.start() if appendix else len(text)


def _headers(text: str) -> Iterator[Span]:
    """Short lines that recur page after page, apart from their numbers."""
    lines = [(_NUMBER.sub("", line[0]).strip(), line.span()) for line in _SHORT_LINE.finditer(text)]
    pages, last_seen = Counter[str](), dict[str, int]()
    for words, (start, _) in lines:
        if start - last_seen.get(words, -_HEADER_GAP) >= _HEADER_GAP:
            pages[words] += 1
        last_seen[words] = start
    return (span for words, span in lines if pages[words] >= _FEWEST_REPEATS and " " in words and "<" not in words)


def without_apparatus(text: str) -> str:
    """A whole paper with white space in the place of those parts, so that offsets hold. An abstract stays as it is."""
    if len(text) < _SHORTEST_PAPER:
        return text
    spans = sorted([*_references(text), *_headers(text), *(found.span() for found in _ADDRESS.finditer(text))])
    return Revision(text, (Edit(start, end, PARAGRAPH.ljust(end - start)) for start, end in spans)).text
