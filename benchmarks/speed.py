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
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from recaudit.core.checksums import checksum

HERE = Path(__file__).parent
TRAINED = ["LightGCN", "NGCF", "SGL", "DGCF", "DMF", "NeuMF", "NNCF"]


def side(script, *arguments, threads=1, python=sys.executable):
    pools = dict.fromkeys(["OMP_NUM_THREADS", "LK_NUM_THREADS", "RAYON_NUM_THREADS"], str(threads))
    pools["PYTHONPATH"] = os.pathsep.join([str(HERE.parent / "src"), os.getenv("PYTHONPATH", "")])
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
    row("model", "LensKit, s", "recaudit, s", "ratio", "ratio of fits")
    for model in ("ItemKNN", "LightGCN"):
        theirs = side(
            "lenskit_sides.py", "lenskit", given.split, model, python=given.lenskit_python
        )
        ours = side("lenskit_sides.py", "recaudit", given.split, model)
        cells = [f"{fit:.3g} + {lists:.3g}" for fit, lists in (theirs, ours)]
        row(model, *cells, f"{sum(theirs) / sum(ours):.1f}", f"{theirs[0] / ours[0]:.1f}")
    print("Fit + lists.")


def our_study(folder):
    """Wall and CPU seconds of the default study from nothing, with no kernel compiled yet."""
    command = [sys.executable, "-m", "snakemake", "--cores", "8", "--quiet", "all"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    before = os.times()
    subprocess.run([*command, "--directory", folder], cwd=HERE.parent, env=environment, check=True)
    spent = os.times_result(now - then for now, then in zip(os.times(), before, strict=True))
    return spent.elapsed, spent.children_user + spent.children_system


def recbole_run(folder, keep, model, seed):
    """RecBole's runs take hours, so each answer is kept, and used again for the same split."""
    split = folder / f"data/prepared/ml-100k/splits/seed-{seed}.parquet"
    answer = keep / f"{model}-{seed}-{checksum(split)[:12]}.json"
    if not answer.exists():
        answer.write_text(json.dumps(side("recbole_run.py", split, model, seed)))
    return json.loads(answer.read_text())


def our_run(folder, model, seed):
    import polars as pl

    run = f"ml-100k/{model}/seed-{seed}"
    job = pl.read_csv(folder / f"logs/train/{run}.tsv", separator="\t")
    scores = pl.read_parquet(folder / f"results/runs/{run}/user_metrics.parquet")
    epochs = pl.read_parquet(folder / f"results/runs/{run}/training.parquet").height
    return {"seconds": job["s"].item(), "epochs": epochs, "ndcg": scores["ndcg"].mean()}


def study(given):
    with tempfile.TemporaryDirectory() as scratch:
        keep = (given.keep or Path(scratch)).resolve()
        keep.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="study-", dir=keep))
        wall, ours = our_study(folder)
        print(f"recaudit's whole study: {wall:.0f} s, {ours:.0f} CPU s", flush=True)
        row("model", "RecBole: CPU s, epochs, NDCG@10", "recaudit: s, epochs, NDCG@10")
        theirs = 0.0
        for model in given.models or ["ItemKNN", *TRAINED]:
            sides = (
                [recbole_run(folder, keep, model, seed) for seed in given.seeds],
                [our_run(folder, model, seed) for seed in given.seeds],
            )
            means = [
                {key: statistics.mean(r[key] for r in runs) for key in runs[0]} for runs in sides
            ]
            row(model, *("{seconds:.0f}, {epochs:.0f}, {ndcg:.3f}".format(**m) for m in means))
            theirs += means[0]["seconds"]
    print(f"Means of seeds {given.seeds}. RecBole takes {theirs:.0f} CPU s for one seed.")
    print(f"Three seeds at that rate are {3 * theirs / ours:.1f} times our whole study.")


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
        "--budget", type=float, default=170, help="seconds before extrapolating a pass"
    )
    parser.add_argument(
        "--seeds", nargs="+", type=int, default=[1, 2, 3], help="RecBole's, in the study"
    )
    parser.add_argument("--keep", type=Path, help="where to keep our study, and RecBole's answers")
    parser.add_argument("--lenskit-python", default=sys.executable, help="a Python with LensKit")
    given = parser.parse_args()
    if given.what != "study" and not given.split:
        parser.error("give a split")
    for benchmark in (epochs, lenskit, study):
        if given.what in (benchmark.__name__, "all"):
            benchmark(given)
