"""Time and peak memory of each stage on generated data, through Snakemake.

    python benchmarks/scale.py 100000 1000000 10000000 17500000

The last size has the shape of Last.fm 360K. LightGCN trains for one epoch.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

HERE = Path(__file__).parent
STUDY = {
    "datasets": ["lastfm-360k"],
    "models": ["ItemKNN", "LightGCN"],
    "seeds": [1],
    "k": [10, 20, 100],
    "training": {"epochs": 1},
}
STAGES = {
    "prepare": "prepare/lastfm-360k",
    "split": "split/lastfm-360k/seed-1",
    "ItemKNN": "train/lastfm-360k/ItemKNN/seed-1",
    "LightGCN": "train/lastfm-360k/LightGCN/seed-1",
    "user metrics": "score_users/lastfm-360k/ItemKNN/seed-1",
    "audit": "audit/lastfm-360k",
}

print("| rows | users x items |", " | ".join(STAGES), "|")
for rows in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        generate = [HERE / "synthetic.py", folder / "data/raw/lastfm-360k", "--rows", rows]
        subprocess.run([sys.executable, *generate], check=True, stdout=sys.stderr)
        (folder / "study.json").write_text(json.dumps(STUDY))
        run = ["-m", "snakemake", "tables", "--cores", "1", "--quiet", "all", "--directory", folder]
        run += ["--configfile", folder / "study.json"]
        subprocess.run([sys.executable, *run], cwd=HERE.parent, check=True, stdout=sys.stderr)
        pairs = pl.read_parquet(folder / "data/prepared/lastfm-360k/interactions.parquet")
        cells = [
            f"{int(rows):,}",
            f"{pairs['user_id'].n_unique():,} x {pairs['item_id'].n_unique():,}",
        ]
        for name in STAGES.values():
            job = pl.read_csv(folder / "logs" / f"{name}.tsv", separator="\t").row(0, named=True)
            cells.append(f"{job['s']:.0f} s, {float(job['max_rss']) / 1024:.1f} GB")
        print("|", " | ".join(cells), "|", flush=True)
