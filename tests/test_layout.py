"""The package's shape: which way imports run, and that a name means one thing."""

import ast
from collections import Counter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "src" / "recaudit"
STAGES = [
    *("errors", "core", "reading", "datasets", "groups", "ops", "models", "training", "metrics"),
    *("lists", "statistics", "auditing", "render", "config", "plan", "notebook", "workflow"),
    "terminal",
]
TREES = {
    path.relative_to(PACKAGE): ast.parse(path.read_bytes())
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"
}


def stage_of(package):
    return "auditing" if package == "analyses" else package.removesuffix(".py")


def test_imports_run_from_later_stages_to_earlier_ones():
    for path, tree in TREES.items():
        allowed = STAGES[: STAGES.index(stage_of(path.parts[0])) + 1]
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("recaudit."):
                assert stage_of(node.module.split(".")[1]) in allowed, (
                    f"{path} imports {node.module}"
                )


def test_no_two_public_classes_share_a_name():
    names = Counter(
        node.name
        for path, tree in TREES.items()
        if path.name != "repairs.py"  # RecBole's forms of the same models
        for node in tree.body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []
