"""Two users of one install, whose folder both can write to."""

import subprocess
import sys
import tempfile
from pathlib import Path

KERNEL = "def double(x):\n    return 2 * x\n"
AS_TWO_USERS = """
import importlib, os
import numba
from recaudit.core.numba_cache import compiled_once
import kernel

numba.njit(lambda: 0)()  # only root may be able to read Python's own files
os.umask(0o077)
assert compiled_once(kernel.double)(1) == 2
importlib.reload(kernel)
os.seteuid(65534)
assert compiled_once(kernel.double)(2) == 4
"""


def test_a_second_user_compiles_beside_the_first(monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are private
        folder = Path(name)
        (folder / "kernel.py").write_text(KERNEL)
        (folder / "__pycache__").mkdir()
        for shared in folder, folder / "__pycache__":
            shared.chmod(0o1777)
        subprocess.run([sys.executable, "-c", AS_TWO_USERS], cwd=folder, check=True)
        assert {path.stat().st_uid for path in folder.glob("__pycache__/*.nbi")} == {0, 65534}
