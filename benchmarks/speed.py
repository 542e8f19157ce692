"""recaudit beside its peers. Each side runs in a process of its own, one after the other.

    python benchmarks/speed.py epochs SPLIT   one epoch and its validation, against RecBole
    python benchmarks/speed.py lenskit SPLIT  fit and lists for all users, against LensKit
    python benchmarks/speed.py study          the default study from nothing, against RecBole
    python benchmarks/speed.py all SPLIT      all three

SPLIT is a file of a study, such as data/prepared/ml-100k/splits/seed-1.parquet.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
TRAINED = ["LightGCN", "NGCF", "SGL", "DGCF", "DMF", "NeuMF", "NNCF"]


def side(script, *arguments, threads=1, python=sys.executable):
    pools = dict.fromkeys(["OMP_NUM_THREADS", "LK_NUM_THREADS", "RAYON_NUM_THREADS"], str(threads))
    pools["PYTHONPATH"] = str(HERE.parent / "src")
    command = [python, HERE / script, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | pools, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def epochs(given):
    row("model", "RecBole, s", "recaudit, s", "ratio")
    ratios = []
    for model in given.models or TRAINED:
        options = given.split, model, "--device", given.device, "--budget", given.budget
        times = [
            side("epoch_sides.py", name, *options, threads=given.threads)
            for name in ("recbole", "recaudit")
        ]
        theirs, ours = (one["train"] + one["valid"] for one in times)
        ratios.append(theirs / ours)
        cells = [f"{t['train']:.3g} + {t['valid']:.3g}{' †' * t['extrapolated']}" for t in times]
        row(model, *cells, f"{ratios[-1]:.1f}")
    row("geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}")
    print("Training + validation. † extrapolated from the first batches.")


def lenskit(given):
    row("model", "LensKit, s", "recaudit, s", "ratio")
    for model in ("ItemKNN", "LightGCN"):
        theirs = side(
            "lenskit_sides.py", "lenskit", given.split, model, python=given.lenskit_python
        )
        ours = side("lenskit_sides.py", "recaudit", given.split, model)
        row(model, f"{theirs:.3g}", f"{ours:.3g}", f"{theirs / ours:.1f}")


def study(given):
    import polars as pl

    models = given.models or ["ItemKNN", *TRAINED]
    with tempfile.TemporaryDirectory() as scratch:
        folder, started = Path(scratch), time.perf_counter()
        command = [sys.executable, "-m", "snakemake", "--cores", "8", "--quiet", "all"]
        subprocess.run([*command, "--directory", folder], cwd=HERE.parent, check=True)
        wall, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        ours = usage.ru_utime + usage.ru_stime
        print(f"recaudit's whole study: {wall:.0f} s, {ours:.0f} CPU s")
        means = pl.read_parquet(folder / "results/overall.parquet").filter(metric="ndcg", k=10)
        row("model", "RecBole, CPU s", "RecBole, NDCG@10", "recaudit, NDCG@10")
        total = 0.0
        for model in models:
            runs = [
                side(
                    "recbole_run.py",
                    folder / f"data/prepared/ml-100k/splits/seed-{n}.parquet",
                    model,
                    n,
                )
                for n in (1, 2, 3)
            ]
            seconds, ndcg = (
                sum(r["seconds"] for r in runs),
                statistics.mean(r["ndcg"] for r in runs),
            )
            row(
                model,
                f"{seconds:.0f}",
                f"{ndcg:.3f}",
                f"{means.filter(model=model)['mean'].item():.3f}",
            )
            total += seconds
    print(f"RecBole's runs: {total:.0f} CPU s, or {total / ours:.1f} times our whole study")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["epochs", "lenskit", "study", "all"])
    parser.add_argument("split", nargs="?", type=lambda text: Path(text).resolve())
    parser.add_argument("--models", nargs="+")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--budget", type=float, default=4, help="seconds before extrapolating a pass"
    )
    parser.add_argument("--lenskit-python", default=sys.executable, help="a Python with LensKit")
    given = parser.parse_args()
    if given.what != "study" and not given.split:
        parser.error("give a split")
    for benchmark in (epochs, lenskit, study):
        if given.what in (benchmark.__name__, "all"):
            benchmark(given)
