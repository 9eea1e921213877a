"""The package keeps to the layout table of the contributor's map."""

import ast
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "kpgan_jax"
LAYOUT = (ROOT / "WORKSPACE.md").read_text("utf-8").split("## Layout")[1].split("\n## ")[0]
ROWS = [line.split("|")[1:3] for line in LAYOUT.splitlines() if line.startswith("| `")]
PARTS = {
    part: (rank, job) for rank, (names, job) in enumerate(ROWS) for part in re.findall(r"`(\w+)(?:/|\.py)`", names)
}
JAX_AND_ITS_USERS = {"jax", "jaxlib", "flax", "optax", "orbax"}


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def part_of(name):
    """The part of the table that a dotted name lies in. What the package itself exports counts as its interface."""
    part = [*name.split("."), "api"][1]
    return part if part in PARTS else "api"


def imported_names(source, module):
    """In full, from every form of import, and from within functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def upward_imports(source, module):
    own = [name for name in imported_names(source, module) if name.split(".")[0] == "kpgan_jax"]
    rank = PARTS[part_of(module)][0]
    return [name for name in own if name != "kpgan_jax.__version__" and PARTS[part_of(name)][0] < rank]


def test_the_table_lists_every_part_of_the_package():
    assert set(PARTS) == {module_of(path).split(".")[1] for path in PACKAGE.rglob("*.py")} - {"__init__"}


def test_imports_point_down_the_table():
    for path in PACKAGE.rglob("*.py"):
        assert not upward_imports(path.read_text("utf-8"), module_of(path)), path


@pytest.mark.parametrize(
    "source",
    [
        "from kpgan_jax.training.gan import train_gan",
        "from kpgan_jax import training",
        "from kpgan_jax import load",
        "import kpgan_jax.training.gan",
        "import kpgan_jax",
        "from ..training import gan",
        "def later():\n    from kpgan_jax import api",
    ],
)
def test_every_form_of_an_upward_import_is_found(source):
    assert upward_imports(source, "kpgan_jax.text.tokens")


def test_the_parts_that_are_marked_no_jax_import_none_directly_or_through_others():
    paths = [path for path in PACKAGE.rglob("*.py") if "no JAX" in PARTS[part_of(module_of(path))][1]]
    assert paths
    for path in paths:
        libraries = {name.split(".")[0] for name in imported_names(path.read_text("utf-8"), module_of(path))}
        assert not libraries & JAX_AND_ITS_USERS, path
    modules = ", ".join(module_of(path).removesuffix(".__init__") for path in paths)
    program = (
        f"import sys; sys.modules['jax'] = None; import {modules}"  # importing JAX then fails, and shows from where
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
