"""Time and memory of auditing supplied lists. Each side has one thread and a process of its own.

    python benchmarks/audit.py frames --peers PYTHON     `recaudit.audit`; RecTools with Fairlearn
    python benchmarks/audit.py segments --peers PYTHON   the search for segments, and DivExplorer
    python benchmarks/audit.py experiment --peers PYTHON an A/B test in 27 groups, and tea-tasting
    python benchmarks/audit.py impressions               20 impressions a user, from Parquet
    python benchmarks/audit.py weeks                     a weekly job's first run and its 27th
    python benchmarks/audit.py workflow                  from files to the report
    python benchmarks/audit.py groups                    ten models and about 1,100 groups
    python benchmarks/audit.py remedies                  re-rankers and the release check
    python benchmarks/audit.py formats                   reading each format

`--users` sets the size. PYTHON has rectools, fairlearn, divexplorer and pyarrow, or
tea-tasting and Polars.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).parent
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"], "1")
SOURCE = {
    "interactions": {"path": "events.parquet", "part": "part"},
    "users": {"path": "users.parquet"},
    "live": "none",
}


def measure(title, folder, *command):
    """Of the whole process tree. A side that prints a number has timed its work alone."""
    started = time.perf_counter()
    job = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, env=os.environ | ONE_THREAD)
    last = job.stdout.read().decode().splitlines()[-1:]
    _, status, usage = os.wait4(job.pid, 0)
    if os.waitstatus_to_exitcode(status):
        sys.exit(f"{title} failed")
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - started
    own = f"; the work alone {last[0]} CPU s" if last and last[0][:1].isdigit() else ""
    print(
        f"{title}: {cpu:.1f} CPU s, {wall:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB{own}", flush=True
    )


def side(title, folder, *arguments, python=sys.executable):
    measure(title, folder, python, HERE / "audit_sides.py", *map(str, arguments))


def study(title, folder, *arguments, models=("m0",), **config):
    variants = {name: {"recommendations": {"path": f"{name}.parquet"}} for name in models}
    variants |= config.pop("variants", {})
    config = {"datasets": ["d"], "sources": {"d": SOURCE}, "seeds": [1]} | config
    (folder / "config.yaml").write_text(
        json.dumps(config | {"models": [*variants], "variants": variants})
    )
    measure(title, folder, sys.executable, "-m", "recaudit.terminal.cli", *arguments)


def jobs(folder):
    """By rule, from Snakemake's records. It samples memory, and can miss a short peak."""
    records = defaultdict(list)
    for path in sorted(folder.glob("logs/**/*.tsv")):
        rule, *rest = path.relative_to(folder / "logs").parts
        name = f"{rule} {rest[1]}" if rule == "rerank" else rule
        records[name] += csv.DictReader(path.read_text().splitlines(), delimiter="\t")
    for name, rows in records.items():
        seconds = sum(float(row["s"]) for row in rows)
        memory = max(float(row["max_rss"].replace("NA", "0")) for row in rows) / 1e3
        print(f"  {name}: {len(rows)} jobs, {seconds:.1f} s, at most {memory:.2f} GB")


def frames(folder, given):
    side("writing the data", folder, "invent", given.users or 10**6)
    side("RecTools and Fairlearn", folder, "rectools", python=given.peers)
    side("recaudit.audit", folder, "frames")
    side("recaudit.audit, with training rows and items", folder, "frames", "all")


def segments(folder, given):
    side("DivExplorer, 20,000 users", folder, "divexplorer", 20_000, python=given.peers)
    for users in (20_000, given.users or 10**6):
        side(f"recaudit, {users:,} users", folder, "segments", users)


def experiment(folder, given):
    users = given.users or 5 * 10**6
    side("tea-tasting", folder, "tea_tasting", users, python=given.peers)
    side("recaudit.audit_outcomes", folder, "experiment", users)
    side("the same, with the search for segments", folder, "experiment", users, "search")


def impressions(folder, given):
    side("writing the data", folder, "impressions", 20 * (given.users or 5 * 10**6))
    log = {"path": "impressions", "time": "at", "measures": ["click"], "context": ["surface"]}
    source = {"outcomes": log | {"arm": "arm"}, "users": {"path": "users.parquet"}}
    options = {"groups": ["gender", "plan", "country"], "release": {"baseline": 0, "candidate": 1}}
    study("to the report", folder, sources={"d": source}, **options)


def weeks(folder, given):
    """The first week's run and the 27th, with the 25 between them done in one go."""
    log = {"path": "weeks", "time": "at", "measures": ["click"]}
    options = {"sources": {"d": {"outcomes": log, "users": {"path": "users.parquet"}}}}
    options |= {"groups": ["gender", "plan", "country"], "period": "week"}
    for first, end in (0, 1), (1, 26), (26, 27):
        side("writing the data", folder, "weeks", given.users or 10**6, first, end)
        study(f"weeks {first + 1} to {end}", folder, **options)


def workflow(folder, given):
    side("writing the data", folder, "invent", given.users or 10**6, 1, 100, "hashed")
    study("to the report", folder)
    jobs(folder)
    study("nothing to do", folder)
    study("after changing the age edges", folder, bins={"age": [30]})


def groups(folder, given):
    side("writing the data", folder, "invent", given.users or 9000, 10)
    columns = ["town", "age", ["town", "gender"], ["town", "age"], ["town", "age", "gender"]]
    options = {"models": [f"m{n}" for n in range(10)], "groups": columns}
    options["audit"] = {"small_groups": "show"}
    study("to the tables", folder, "tables", **options)
    study("and the report", folder, **options)
    for name in ("report.html", "comparisons.csv"):
        print(f"{name}: {(folder / 'results' / name).stat().st_size / 1e6:.1f} MB")
    side("recaudit.audit", folder, "frames", "all", json.dumps(columns))


def remedies(folder, given):
    side("writing the data", folder, "invent", given.users or 10**6, 1, 100)
    options = {"sources": {"d": SOURCE | {"items": {"path": "items.parquet"}}}}
    options["variants"] = {
        method: {"rerank": {"of": "m0", "method": method}}
        for method in ("calibrate", "popularity", "fill")
    }
    options["release"] = {"baseline": "m0", "candidate": "fill"}
    study(
        "three re-rankers, the audit of all four and the release check", folder, "check", **options
    )
    jobs(folder)


def formats(folder, given):
    side("writing the data", folder, "invent", given.users or 40_000)
    side("converting it", folder, "convert")
    for path in sorted(folder.glob("events.*")):
        source = SOURCE | {"interactions": {"path": path.name, "part": "part"}}
        study(path.name, folder, "data/prepared/d/interactions.parquet", sources={"d": source})


if __name__ == "__main__":
    cases = {
        one.__name__: one
        for one in (
            frames,
            segments,
            experiment,
            impressions,
            weeks,
            workflow,
            groups,
            remedies,
            formats,
        )
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("case", choices=cases)
    parser.add_argument("--users", type=int)
    parser.add_argument("--peers", default=sys.executable)
    parser.add_argument("--folder", type=Path, help="keep the files here")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := given.folder or Path(scratch)).mkdir(parents=True, exist_ok=True)
        cases[given.case](folder, given)
