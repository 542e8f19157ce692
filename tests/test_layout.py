"""The package's shape: which way imports run, and that a name means one thing."""

import ast
import re
from collections import Counter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "src" / "recaudit"
STAGES = [
    *("errors", "core", "reading", "datasets", "groups", "ops", "models", "training", "metrics"),
    *("lists", "statistics", "evidence", "findings", "analyses", "api", "render", "config", "plan"),
    *("notebook", "workflow", "guessing", "terminal"),
]
TREES = {
    path.relative_to(PACKAGE): ast.parse(path.read_bytes())
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"
}


def test_imports_run_from_later_stages_to_earlier_ones():
    for path, tree in TREES.items():
        allowed = STAGES[: STAGES.index(path.parts[0].removesuffix(".py")) + 1]
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("recaudit."):
                assert node.module.split(".")[1] in allowed, f"{path} imports {node.module}"


def test_no_two_public_classes_share_a_name():
    names = Counter(
        node.name
        for path, tree in TREES.items()
        if path.name != "repairs.py"  # RecBole's forms of the same models
        for node in tree.body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_one_module_holds_every_use_of_snakemakes_private_parts():
    """Elsewhere, Snakemake's objects are only handed on, and only its utilities are imported."""
    uses = re.compile(
        r"^\s*(?:from|import) snakemake(?!\.utils )"
        r"|(?<![\w./\"])(?:workflow|dag)\.(?!current_basedir)\w"
        r"|\.(?:workflow|dag|scheduler|persistence)\b(?<!recaudit\.workflow)|\b_workflow\b",
        re.MULTILINE,
    )
    root = PACKAGE.parents[1]
    files = [*PACKAGE.rglob("*.py"), *root.glob("rules/*.smk"), root / "Snakefile"]
    using = [path.name for path in files if uses.search(path.read_text("utf-8"))]
    assert using == ["snakemake_internals.py"]
