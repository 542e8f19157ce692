from types import SimpleNamespace

import polars as pl
import pytest

from recaudit.core.memory import memory_bytes
from recaudit.models import registry
from recaudit.workflow.resources import needs, training_needs


def test_needs_grow_with_the_input_and_double_on_retry(tmp_path):
    (tmp_path / "data").write_bytes(bytes(3_000_000))
    files = [str(tmp_path / "data"), str(tmp_path / "not made yet")]
    asked = needs(mem_mb=100, minutes=5, mem_per_mb=10, minutes_per_mb=1)
    assert [asked["mem_mb"](None, files, attempt) for attempt in (1, 2, 3)] == [130, 260, 520]
    assert [asked["runtime"](None, files, attempt) for attempt in (1, 2)] == [8, 16]


def test_training_needs_follow_the_model_and_the_split(tmp_path):
    def ask(resource, model, items, users=10**9):
        split = tmp_path / "split.parquet"
        ids = pl.int_range(items, eager=True)
        pl.DataFrame({"user_id": ids % users, "item_id": ids}).write_parquet(split)
        amount = training_needs(registry.entry, base_mb=lambda: 1000)[resource]
        return amount(model, SimpleNamespace(split=str(split)), 1)

    assert ask("mem_mb", "SGL", 100) < ask("mem_mb", "SGL", 500_000)
    assert ask("runtime", "Pop", 500_000) < ask("runtime", "SGL", 500_000)
    assert ask("mem_mb", "EASE", 30_000) > 4 * 30_000**2 / 1e6 > ask("mem_mb", "Pop", 30_000)
    assert ask("mem_mb", "EASE", 30_000, users=100) < 1100
    assert ask("mem_mb", "recbole:EASE", 30_000, users=100) > 24 * 30_000**2 / 1e6


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/slurm/job/step", {"slurm/job/memory.max": 2**30, "slurm/job/step/memory.max": "max"}),
        ("3:cpu:/a\n2:memory:/docker/abc", {"memory/memory.limit_in_bytes": 2**30}),
    ],
)
def test_a_control_groups_limit_counts(tmp_path, membership, limits):
    files = {f"sys/fs/cgroup/{name}": value for name, value in limits.items()}
    for name, value in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    assert memory_bytes(tmp_path) == 2**30 < memory_bytes(tmp_path / "elsewhere")
