"""docs/api.md against the package."""

import inspect
import re
from functools import reduce
from pathlib import Path

import kpgan_jax

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
HEADINGS = "\n".join(re.findall(r"^### .*", PAGE, re.MULTILINE))


def plain_signature(function):
    parameters = [item for item in inspect.signature(function).parameters.values() if item.name != "self"]
    return str(inspect.Signature([item.replace(annotation=item.empty) for item in parameters]))


def test_every_exported_name_has_an_entry_and_no_other_has():
    assert sorted(re.findall(r"`(\w+)[`(]", HEADINGS)) == sorted(kpgan_jax.__all__)


def test_every_signature_is_the_real_one():
    shown = re.findall(r"`(\w+)(\(.*\))`", HEADINGS) + re.findall(r"`(\w+\.\w+)(\(.*?\))`", PAGE)
    functions = {name for name in kpgan_jax.__all__ if inspect.isfunction(getattr(kpgan_jax, name))}
    assert functions < set(dict(shown))
    for name, signature in shown:
        assert plain_signature(reduce(getattr, name.split("."), kpgan_jax)) == signature, name


def test_every_member_exists():
    for owner, member in re.findall(r"`([A-Z]\w+)\.(\w+)`", PAGE):
        holder = kpgan_jax.read(__file__) if owner == "Reading" else getattr(kpgan_jax, owner)
        assert hasattr(holder, member) or member in holder.__annotations__, (owner, member)


def test_every_key_of_a_report_is_listed():
    rows = re.findall(r"^\| (`.*?) \|", PAGE.split("### `Report`")[1].split("\n## ")[0], re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(rows))) == set(kpgan_jax.Report.__annotations__)
