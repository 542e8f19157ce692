"""Folders that also hold deleted or uncommitted files, and the manifests that list the others."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from recaudit.errors import InputError

DELTA_LOG = "_delta_log"
_EXPORT = (
    "Export its rows as plain Parquet, as in `spark.table(NAME).write.parquet('export')`, and name "
    "that folder."
)
# What marks the top folder of each kind of table.
_MARKS = {
    "metadata/*.metadata.json*": "an Iceberg table",
    ".hoodie": "a Hudi table",
    "snapshot/LATEST": "a Paimon table",
    "_spark_metadata": "the output of a Spark stream",
}
_HIVE_TRANSACTION = re.compile(r"(base|(delete_)?delta)_\d{7}(_v?\d+)*")
_MANIFEST = re.compile(r".*manifest(-summary|-files)?(\.(json|csv|txt|md5|checksum))?", re.I)
_OTHER_SIDECARS = re.compile(
    r".*(\.(metadata|crc|md5|sha256|done)|\$folder\$)|~\$.*|(readme|license|success)(\.md|\.txt)?"
    r"|(schema|metadata)\.json|thumbs\.db|desktop\.ini",
    re.I,
)


def is_sidecar(file: Path) -> bool:
    """Does it describe the parts beside it?"""
    return bool(_MANIFEST.fullmatch(file.name) or _OTHER_SIDECARS.fullmatch(file.name))


def refuse_table(folder: Path) -> None:
    """If it is the top of a table whose live files only its own engine can tell."""
    kinds = [kind for mark, kind in _MARKS.items() if any(folder.glob(mark))]
    if _HIVE_TRANSACTION.fullmatch(folder.name):
        kinds.append("part of a transactional Hive table")
    if kinds:
        raise InputError(
            f"{folder} is {kinds[0]}, whose files also hold deleted or uncommitted rows. {_EXPORT}"
        )
    if (folder / "_temporary" / "0").is_dir() and not (folder / "_SUCCESS").exists():
        raise InputError(
            f"{folder} has `_temporary` and no `_SUCCESS`, so the job that writes it has not "
            "finished. Wait for it, or run it again."
        )


def refuse_uncommitted(folder: Path, names: Sequence[str]) -> None:
    """Databricks leaves replaced files in place, and lists the live ones in `_committed_ID`."""
    markers = [*folder.glob("_committed_*"), *folder.glob("_started_*")]
    added, removed = set(), set()
    for marker in markers:
        with suppress(ValueError, AttributeError):  # then it vouches for no file
            commit = json.loads(marker.read_bytes())
            added.update(commit.get("added", ()))
            removed.update(commit.get("removed", ()))
    if markers and (strays := set(names) - (added - removed)):
        raise InputError(
            f"{folder / min(strays)} was replaced or never committed, by the markers beside it, "
            f"such as {min(markers).name}. {_EXPORT}"
        )


def check_manifests(sidecars: Sequence[Path], parts: Sequence[Path]) -> None:
    """Redshift's manifest names an export's parts, among which an earlier export's may be left."""
    listed: dict[str, Path] = {}
    for manifest in (one for one in sidecars if _MANIFEST.fullmatch(one.name)):
        with suppress(ValueError, KeyError, TypeError):  # another system's, with no such list
            entries = json.loads(manifest.read_bytes())["entries"]
            listed |= {entry["url"].rpartition("/")[2]: manifest for entry in entries}
    if absent := listed.keys() - {part.name for part in parts}:
        name = min(absent)
        raise InputError(f"{listed[name]} lists the part {name}, which is not there. Copy it too.")
    if listed and (strays := [part for part in parts if part.name not in listed]):
        raise InputError(
            f"{strays[0]} is not in {min(listed.values())}, so it may be left from an earlier "
            "export. Move it away."
        )
