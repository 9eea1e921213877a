"""Inline LaTeX, told from dollars that are money and from backslashes that are text.

pylatexenc says what each symbol stands for. Its parser is not used: it reads `%` as a comment and `$5` as a formula,
drops what it does not know, and gives no offsets for its result.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from kpgan_jax.text.edits import Edit

_STYLES = r"""
    emph|text(?:it|bf|sc|tt|rm|sf|sl|up|normal|subscript|superscript)?|math(?:rm|it|bf|sf|tt|cal|bb|frak|scr|normal)
    |boldsymbol|bm|pmb|Bbb|[mh]box|operatorname|ensuremath|underline|url|ce|textmd|enquote
"""
_SWITCHES = "it|em|bf|sc|tt|rm|sf|sl|cal|itshape|bfseries|scshape|boldmath"
_DECORATIONS = r"""
    left|right|[Bb]igg?[lr]?|(?:display|text|script)style|(?:no)?limits|(?:wide)?(?:hat|tilde)|bar|vec|d?dot|overline
    |[dt]?frac
"""
_FORMATTING = re.compile(f"{_STYLES}|{_SWITCHES}|{_DECORATIONS}", re.VERBOSE)
_SYMBOLS = {"sqrt": "√", "LaTeX": "LaTeX", "TeX": "TeX", "ast": "*", "dots": "...", "ldots": "..."}
_ACCENTS = dict(zip("`'^~=.\"uvHrck", "\u0300\u0301\u0302\u0303\u0304\u0307\u0308\u0306\u030c\u030b\u030a\u0327\u0328"))  # noqa: B905

# Some publishers wrap each formula in a whole LaTeX document.
_PREAMBLE = re.compile(r"\\documentclass(?:(?!\\documentclass|\\begin\{document}).)*+\\begin\{document}\s*+", re.DOTALL)
_FORMULA = re.compile(
    r"""(?<!\\)(?: \$\$(?P<displayed>(?:[^$\\]|\\.){1,1000}+)\$\$
                 | \$(?P<inline>(?:[^$\\]|\\.){1,1000}+)\$
                 | \\\((?P<round>(?:[^\\]|\\[^()]){1,1000}+)\\\)
                 | \\\[(?P<square>(?:[^\\]|\\[^][]){1,1000}+)\\] )""",
    re.VERBOSE | re.DOTALL,
)
_PROSE = re.compile(r"\s(?!log|ln|mod)[^\W\d_]{2,}+[\s,.]")
_FRACTION = re.compile(r"(\\[dt]?frac\s*+\{[^{}]*+})")
_IN_FORMULA = re.compile(
    r"""\\(?:begin|end|label)\{[^{}]*+} | \\(?P<name>[A-Za-z]++)(?P<space>\s*+) | \\(?P<mark>.)
        | (?P<power>(?<=[\d)])\^(?!\{?(?:st|nd|rd|th|\\circ))) | \s*+[_^]\s*+ | [{}~&]""",
    re.VERBOSE | re.DOTALL,
)
_IN_TEXT = re.compile(
    rf"""(?P<dropped>~?\\(?:cite[a-z]*+|(?:eq|auto|c)?ref|label|footnote|[hv]space)(?:\[[^][]*+])?\{{[^{{}}]*+}}
                    | \\end\{{document}})
       | (?P<style>\\(?:{_STYLES}|(?:href|textcolor)\{{[^{{}}]*+}})\ ?\{{ | \{{\\(?:{_SWITCHES})\b\s*+)
       | (?P<brace>\{{)?
         (?: \\(?P<accent>[`'^~=."]|[uvHrck](?=\{{)|[uvHck]\ )
             (?P<braced>\{{)?(?P<letter>[A-Za-z]|\\[ij]\b\ ?)(?(braced)}})
           | \\(?P<name>[A-Za-z]++)(?P<ended>\{{}})? )
         (?(brace)}})
       | \\(?P<mark>[&%$\#_])
       | (?P<space>(?<=[\w.])\\[,;\ ](?=\w) | (?<=[A-Za-z.])~(?=\w))
       | \{{(?P<capitals>[A-Z]++(?=}}[a-z]) | (?<![\w}}]\{{)[A-Z][\w-]++)}}
       | [{{}}]""",
    re.VERBOSE,
)


@cache
def _symbols() -> dict[str, str]:
    """The commands that stand for a character or an operator's name."""
    from pylatexenc.latex2text import get_default_latex_context_db

    meanings = {spec.macroname: spec.simplify_repl for spec in get_default_latex_context_db().iter_macro_specs()}
    return {
        name: meaning
        for name, meaning in meanings.items()
        if isinstance(meaning, str) and (len(meaning) == 1 or meaning.isalpha() or meaning.isspace())
    } | _SYMBOLS


def _formula_part(match: re.Match[str]) -> str:
    if match["power"]:
        return "^"  # 10^6 is not 106
    if mark := match["mark"]:
        if mark in "{}%&#$_|":
            return mark
        return " " if mark in ",;: \\" else ""
    if name := match["name"]:
        if _FORMATTING.fullmatch(name):
            return ""
        meaning = _symbols().get(name, name)
        return f" {meaning} " if len(meaning) > 1 else meaning + match["space"]
    return " " if match[0] in ("~", "&") else ""


def _formula_text(formula: str) -> str:
    formula = _FRACTION.sub(r"\1/", " ".join(formula.split()))
    return " ".join(_IN_FORMULA.sub(_formula_part, formula).split()).replace("( ", "(").replace(" (", "(")


def _is_formula(match: re.Match[str]) -> bool:
    """Whether two delimiters enclose mathematics, and not what lies between two prices or shell variables."""
    content = match["inline"]
    if content is None:
        return not match["displayed"] or match["displayed"][0] not in ",;)"  # as in a scale of $, $$ and $$$
    before = match.string[match.start() - 1 : match.start()]
    after = match.string[match.end() : match.end() + 1]
    is_amount = content.lstrip()[:1].isdigit()
    if (is_amount and after.isdigit()) or (content[-1].isspace() and after.isalnum()):
        return False
    if "\\" in content.replace("\\%", "") or "^" in content or "_" in content:
        return True
    if len(content) == 1 and (content.isalpha() or content in "<>=≈∼±×"):
        return True
    if before.isalnum() or after.isdigit() or _PROSE.search(content):
        return False
    is_tight = content == content.strip()
    return is_tight or (not is_amount and content.strip()[:1].isalpha())


def preamble_edits(text: str) -> Iterator[Edit]:
    """Removes everything from `\\documentclass` to `\\begin{document}`."""
    return (Edit(*match.span(), "") for match in _PREAMBLE.finditer(text))


def formula_edits(text: str) -> Iterator[Edit]:
    """`$k$` becomes `k`, and `\\(\\ell_1\\)` becomes `ℓ1`."""
    position = 0
    while match := _FORMULA.search(text, position):
        if _is_formula(match):
            yield Edit(*match.span(), _formula_text(match[match.lastgroup or 0]))
            position = match.end()
        else:
            position = match.start() + 1


def _accented(match: re.Match[str], before: str) -> str | None:
    letter = match["letter"].strip("\\ ")
    # A bare \" or \' is more often a quote that was escaped, as in \"a word\" and it\'s.
    is_bare = not (match["brace"] or match["braced"] or match["letter"][0] == "\\" or match["accent"][0].isalpha())
    if is_bare and match["accent"] != "~" and letter.lower() not in "aeiouy":
        return None
    if is_bare and not before.isalpha() and match["accent"] + letter not in ("'E", '"U', '"O'):
        return None
    accented = unicodedata.normalize("NFC", letter + _ACCENTS[match["accent"][0]])
    return accented if len(accented) == 1 else None


def _command_text(match: re.Match[str]) -> str | None:
    """What a command outside formulas stands for, or None if it is no LaTeX that we know."""
    before = match.string[match.start() - 1 : match.start()]
    if match["dropped"]:
        return ""
    if match["space"]:
        return " "
    if match["accent"]:
        return _accented(match, before)
    if name := match["name"]:
        is_in_path = before.isalpha() or before in (":", ".", "\\")
        is_command = match["brace"] or match["ended"] or (len(name) > 1 and not is_in_path)
        return _symbols().get(name) if is_command else None
    return match["mark"] or match["capitals"]


def command_edits(text: str) -> list[Edit]:
    """Resolves accents, escaped marks, symbols and changes of font outside formulas. An unknown command stays."""
    edits: list[Edit] = []
    groups: list[re.Match[str]] = []  # the braces that are open
    for match in _IN_TEXT.finditer(text):
        if match["style"] or match[0] == "{":
            groups.append(match)
        elif match[0] == "}":
            if groups and (opening := groups.pop())["style"]:
                edits += [Edit(*opening.span(), ""), Edit(*match.span(), "")]
        elif (replacement := _command_text(match)) is not None:
            edits.append(Edit(*match.span(), replacement))
    return sorted(edits)
