import pytest

from recaudit.core import fingerprint
from recaudit.errors import InputError


@pytest.fixture
def digest(tmp_path, monkeypatch):
    """Write files into the working folder, then digest `mine.model`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()

    def after(**files):
        for module, source in files.items():
            (tmp_path / f"{module.replace('__', '/')}.py").write_text(source)
        fingerprint._read.cache_clear()
        fingerprint._locate.cache_clear()
        return fingerprint.code_digest(["mine.model"])

    return after


def test_only_the_syntax_tree_counts(digest):
    plain = digest(mine__model="def f(x):\n    return x + 1\n")
    assert digest(mine__model='def f( x ):  # why\n  "Doc."\n  return (x+1)\n') == plain
    assert digest(mine__model="def f(x):\n    return x + 1.0\n") != plain
    assert digest(mine__model="def f(x):\n    return x - 1\n") != plain


def test_indentation_counts(digest):
    assert digest(mine__model="if a:\n  b()\n  c()") != digest(mine__model="if a:\n  b()\nc()")


@pytest.mark.parametrize(
    "statement",
    [
        "import mine.layer",
        "from mine import layer",
        "from mine.layer import thing",
        "from . import layer",
        "def late():\n    from .layer import thing",
    ],
)
def test_imports_are_followed_all_the_way(digest, statement):
    layer = "import numpy, helper\nfrom mine import model"
    before = digest(mine__model=statement, mine__layer=layer, helper="a = 1", mine__other="a = 1")
    assert digest(mine__other="a = 2") == before
    assert digest(helper="a = 2") != before


def test_a_syntax_error_is_placed(digest):
    with pytest.raises(InputError, match=r"model\.py, line 2"):
        digest(mine__model="a = 1\nb = = 2\n")
