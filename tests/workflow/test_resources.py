from types import SimpleNamespace

import polars as pl

from recaudit.workflow.resources import needs, training_needs


def test_needs_grow_with_the_input_and_double_on_retry(tmp_path):
    (tmp_path / "data").write_bytes(bytes(3_000_000))
    files = [str(tmp_path / "data"), str(tmp_path / "not made yet")]
    asked = needs(mem_mb=100, minutes=5, mem_per_mb=10, minutes_per_mb=1)
    assert [asked["mem_mb"](None, files, attempt) for attempt in (1, 2, 3)] == [130, 260, 520]
    assert [asked["runtime"](None, files, attempt) for attempt in (1, 2)] == [8, 16]


def test_training_needs_follow_the_model_and_the_split(tmp_path):
    def ask(resource, model, items):
        split = tmp_path / "split.parquet"
        pl.DataFrame({"item_id": pl.int_range(items, eager=True)}).write_parquet(split)
        amount = training_needs(str, base_mb=1000)[resource]
        return amount(SimpleNamespace(model=model), SimpleNamespace(split=str(split)), 1)

    assert ask("mem_mb", "SGL", 100) < ask("mem_mb", "SGL", 500_000)
    assert ask("runtime", "Pop", 500_000) < ask("runtime", "SGL", 500_000)
    assert ask("mem_mb", "EASE", 30_000) > 3 * 4 * 30_000**2 / 1e6 > ask("mem_mb", "Pop", 30_000)
