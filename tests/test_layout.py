import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_imports_point_down_the_table_in_the_contributors_map():
    layout = (ROOT / "WORKSPACE.md").read_text("utf-8").split("## Layout")[1].split("\n## ")[0]
    rows = [
        re.findall(r"`(\w+)(?:/|\.py)`", line.split("|")[1]) for line in layout.splitlines() if line.startswith("| `")
    ]
    rank = {name: index for index, names in enumerate(rows) for name in names}
    for path in (ROOT / "kpgan_jax").rglob("*.py"):
        own = path.relative_to(ROOT / "kpgan_jax").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if own != "__init__" and isinstance(node, ast.ImportFrom) and node.module.startswith("kpgan_jax."):
                assert rank[node.module.split(".")[1]] >= rank[own], (path.name, node.module)
