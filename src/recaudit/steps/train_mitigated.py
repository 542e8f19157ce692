"""Train one model with one strength of a mitigation."""

from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pydantic import validate_call

from recaudit.mitigation.methods import MitigatedRecipe, read_groups
from recaudit.runs import checksum
from recaudit.steps import train


def run(*, groups: Path, method: str, strength: float, **plain: Any) -> None:
    """`groups` holds the one grouping to balance, and `plain` the arguments of `train`."""
    table = pq.ParquetFile(groups).read()
    described = {
        "method": method,
        "grouping": table["grouping"][0].as_py(),
        "strength": strength,
        "groups_checksum": checksum(groups),
    }
    validate_call(train.run)(
        **plain,
        recipe_for=lambda split: MitigatedRecipe.of(method, read_groups(table, split), strength),
        further={"mitigation": described},
    )
