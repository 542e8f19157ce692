"""recaudit beside its peers. Each side runs in a process of its own, one after the other.

    python benchmarks/speed.py accuracy SPLIT the time to reach RecBole's validation NDCG
    python benchmarks/speed.py epochs SPLIT   one epoch and its validation, against RecBole
    python benchmarks/speed.py peers SPLIT    fit and lists, against similaripy and LensKit
    python benchmarks/speed.py cores SPLIT    one training job on one core and on two
    python benchmarks/speed.py study          the default study from nothing, against RecBole

SPLIT is a file of a study, such as data/prepared/ml-100k/splits/seed-1.parquet.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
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


def kept(folder, split, name, work):
    """RecBole's runs take hours, so each answer is kept, and used again for the same split."""
    if folder is None:
        return work()
    folder.mkdir(parents=True, exist_ok=True)
    answer = folder / f"{name}-{checksum(split)[:12]}.json"
    if not answer.exists():
        answer.write_text(json.dumps(work()))
    return json.loads(answer.read_text())


def accuracy(given):
    row("model", "RecBole: NDCG, epoch", "its s", "our NDCG", "our s", "ratio")
    for model in given.models or ["ItemKNN", *TRAINED]:
        options = given.split, model, given.budget
        recbole = partial(side, "accuracy_sides.py", "recbole", *options)
        theirs = kept(given.keep, given.split, f"accuracy-{model}-{given.budget:g}", recbole)
        epoch, training, level = max(theirs["looks"], key=lambda look: look[2])
        validation = math.ceil(epoch) * theirs["validation"]
        looks = side("accuracy_sides.py", "recaudit", given.split, model, level)["looks"]
        _, ours, score = max(looks, key=lambda look: look[2])
        row(
            model,
            f"{level:.4f}, {epoch:.3g}{'' if theirs['stopped'] else ' ‡'}",
            f"{training:.0f} + {validation:.0f}{' †' if theirs['extrapolated'] else ''}",
            f"{score:.4f}",
            f"{ours:.2g}",
            f"{(training + validation) / ours:.0f}" if score >= level else "not reached",
        )
    print("Training + validation. † extrapolated from the first users. ‡ stopped by the budget.")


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


def peers(given):
    row("peer", "model", "peer, s", "recaudit, s", "ratio", "ratio of fits")
    for peer, model in [("similaripy", "ItemKNN"), ("lenskit", "ItemKNN"), ("lenskit", "LightGCN")]:
        if peer in given.peers and model in (given.models or [model]):
            theirs = side("peer_sides.py", peer, given.split, model, python=given.peer_python)
            ours = side("peer_sides.py", "recaudit", given.split, model)
            cells = [f"{fit:.3g} + {lists:.3g}" for fit, lists in (theirs, ours)]
            ratios = sum(theirs) / sum(ours), theirs[0] / ours[0]
            row(peer, model, *cells, *(f"{ratio:.1f}" for ratio in ratios))
    print("Fit + lists.")


def cores(given):
    """Each whole training job, start-up included."""
    row("model", "one core, s", "two cores, s", "ratio", "same lists")
    for model in given.models or ["LightGCN", "SGL", "ItemKNN"]:
        runs = []
        for count in (1, 2):
            with tempfile.TemporaryDirectory() as scratch:
                source = {"interactions": {"path": str(given.split), "part": "part"}}
                config = {"datasets": ["d"], "sources": {"d": source}, "models": [model]}
                config |= {"seeds": [1], "training": {"epochs": given.epochs}}
                Path(scratch, "config.yaml").write_text(json.dumps(config))
                lists = f"results/runs/d/{model}/seed-1/recommendations.parquet"
                command = [sys.executable, "-m", "recaudit.terminal.cli", lists, f"--cores={count}"]
                subprocess.run(command, cwd=scratch, check=True, capture_output=True)
                timing = Path(scratch, f"logs/train/d/{model}/seed-1.tsv").read_text().splitlines()
                runs.append((float(timing[1].split()[0]), checksum(Path(scratch, lists))))
        (one, first), (two, second) = runs
        row(model, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", str(first == second))


def our_study(folder):
    """Wall and CPU seconds of the default study from nothing, with no kernel compiled yet."""
    command = [sys.executable, "-m", "snakemake", "--cores", "8", "--quiet", "all"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    before = os.times()
    subprocess.run([*command, "--directory", folder], cwd=HERE.parent, env=environment, check=True)
    spent = os.times_result(now - then for now, then in zip(os.times(), before, strict=True))
    return spent.elapsed, spent.children_user + spent.children_system


def recbole_run(folder, keep, model, seed):
    split = folder / f"data/prepared/ml-100k/splits/seed-{seed}.parquet"
    return kept(keep, split, f"{model}-{seed}", partial(side, "recbole_run.py", split, model, seed))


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
    parser.add_argument("what", choices=["accuracy", "epochs", "peers", "cores", "study"])
    parser.add_argument("split", nargs="?", type=lambda text: Path(text).resolve())
    parser.add_argument("--models", nargs="+")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--budget", type=float, default=300, help="seconds for RecBole's pass, or its training"
    )
    parser.add_argument(
        "--seeds", nargs="+", type=int, default=[1, 2, 3], help="RecBole's, in the study"
    )
    parser.add_argument("--keep", type=Path, help="where to keep our study, and RecBole's answers")
    parser.add_argument("--peers", nargs="+", default=["similaripy", "lenskit"])
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that has them")
    parser.add_argument("--epochs", type=int, default=40, help="for `cores`")
    given = parser.parse_args()
    if given.what != "study" and not given.split:
        parser.error("give a split")
    globals()[given.what](given)
