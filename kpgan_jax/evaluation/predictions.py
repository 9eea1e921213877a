"""Reads anyone's prediction file, and gives each document its phrases."""

import re
from collections.abc import Sequence
from functools import lru_cache

from kpgan_jax.data.documents import Document
from kpgan_jax.errors import KpganError
from kpgan_jax.evaluation.alignment import Entry, GoldSet, line_up
from kpgan_jax.formats.json_records import parse_line
from kpgan_jax.formats.keyphrase_lists import split_phrases
from kpgan_jax.formats.streams import Line, NotTextError, read_lines
from kpgan_jax.locations.lookup import Location
from kpgan_jax.text.phrases import gold_tokens, phrase_tokens

Texts = tuple[str, ...]

# What other tools put between phrases. The commas of 1,3-diol and N,N-dimethyl are none of them.
_OTHER_SEPARATOR = re.compile(r"[\t\n|·•；，、]|<sep>|\[sep]|(?!(?<=\d),\d|(?<=\b\w),\w\b),", re.IGNORECASE)
_LEAST_SUSPECT_SHARE = 0.1  # below it, the marks are taken for parts of single phrases
_JSON_ARRAY = re.compile(r"""\[\s*(\{\s*"|\[\s*["\]])""")  # of objects, or of lists of strings
_PRINTED_LIST = re.compile(r"""\s*\[\s*(['"].*['"]\s*)?]\s*""")  # as JSON and Python write a list of strings


def _json_entry(record: object, origin: str) -> Entry:
    if isinstance(record, list):
        return Entry({"keyphrases": record}, origin)
    if not isinstance(record, dict) or "keyphrases" not in record:
        raise KpganError(f"{origin}: a prediction must be an object with keyphrases")
    return Entry(record, origin)


def _line_entry(line: str, origin: str) -> Entry:
    is_list = _PRINTED_LIST.fullmatch(line)
    return Entry({"keyphrases": list(split_phrases(line, origin, None)) if is_list else line}, origin)


def _entries(name: str, lines: list[Line], documents: int) -> list[Entry]:
    text = "".join(line for line, _ in lines).lstrip()
    if _JSON_ARRAY.match(text):
        records = enumerate(parse_line(text, name), 1)
        return [_json_entry(record, f"{name}, record {number}") for number, record in records]
    if text.startswith("{"):
        return [_json_entry(parse_line(line, origin), origin) for line, origin in lines if line.strip()]
    while len(lines) > documents and not lines[-1][0].strip():
        lines.pop()
    return [_line_entry(line, origin) for line, origin in lines]


def _require_semicolons(entries: Sequence[Entry | None], documents: Sequence[Document]) -> None:
    """Refuses a file whose lists are mostly divided by something else, as each would pass for one wrong phrase."""
    strings = divided = 0
    suspects = []
    for entry, document in zip(entries, documents, strict=True):
        if entry is None or not isinstance(text := entry.fields["keyphrases"], str) or not (text := text.strip()):
            continue
        strings += 1
        if split_phrases(text, entry.origin) != (text,):
            divided += 1
        elif (mark := _OTHER_SEPARATOR.search(text)) and text.lower() not in map(str.lower, document.keyphrases or ()):
            suspects.append((entry.origin, mark[0]))
    if len(suspects) > divided and len(suspects) >= _LEAST_SUSPECT_SHARE * strings:
        origin, separator = suspects[0]
        held = "commas" if separator == "," else repr(separator)
        raise KpganError(
            f"{origin}: the predictions hold {held} and no ';' between phrases; name what separates them with"
            " prediction_separator, or give ';' there if each is one phrase"
        )


def _phrases(entry: Entry, separator: str) -> Texts:
    phrases = entry.fields["keyphrases"]
    if isinstance(phrases, list):
        phrases = [phrase.get("text") if isinstance(phrase, dict) else phrase for phrase in phrases]
    return split_phrases(phrases, entry.origin, separator)


@lru_cache(maxsize=1 << 16)
def _divisible_words(text: str) -> frozenset[str]:
    """The words that tokenising would cut up or change."""
    words = text.lower().split()
    return frozenset([word for word in words if not word.isalpha() and phrase_tokens(word, False) != (word,)])


def _in_tokens(text: str, document: Document) -> str:
    """A prediction for tokenised data. Raw text shows by a word such as `real-time` that the document does not have."""
    if not (divisible := _divisible_words(text)):
        return text
    known = " ".join((document.text, *(document.keyphrases or ()))).lower().split()
    return text if divisible.issubset(known) else " ".join(gold_tokens(text, False))


def _texts(entry: Entry | None, document: Document, separator: str) -> Texts:
    texts = () if entry is None else _phrases(entry, separator)
    return tuple([_in_tokens(text, document) for text in texts]) if document.pretokenised else texts


def file_entries(name: str, files: Sequence[Location], documents: int) -> list[Entry]:
    """The entries of lines of phrases or of JSON. Blank lines past the number of `documents` are dropped."""
    try:
        lines = [line for file in files for line in read_lines(file)]
    except NotTextError as error:  # whose advice, --encoding, is for the gold alone
        raise KpganError(f"{error.args[0]}: not UTF-8 text; save the predictions as UTF-8") from error
    return _entries(name, lines, documents)


def lined_up_phrases(name: str, entries: Sequence[Entry], gold: GoldSet, separator: str | None) -> list[Texts]:
    """One list of phrases per document. The usual `separator`, of phrases in one string, is `;`."""
    lined_up = line_up(name, entries, gold)
    if not separator:
        _require_semicolons(lined_up, gold.documents)
    return [_texts(entry, document, separator or ";") for entry, document in zip(lined_up, gold.documents, strict=True)]
