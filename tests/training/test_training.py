import json
import subprocess
import sys
from dataclasses import replace

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import torch

from recaudit.errors import InputError, TrainingError
from recaudit.models.ease import EASE
from recaudit.models.interactions import Interactions
from recaudit.models.lightgcn import LightGCN
from recaudit.models.settings import Training
from recaudit.training.adam import Adam
from recaudit.training.evaluation import Evaluation
from recaudit.training.fitting import train
from recaudit.training.loop import Epoch, has_converged
from recaudit.training.machine import choose_device
from recaudit.training.task import Task
from recaudit.workflow.steps import train as step


def test_adam_equals_torchs():
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(5, 3)) for _ in range(2))
    optimisers = Adam([ours], 0.1), torch.optim.Adam([theirs], 0.1)
    for _ in range(5):
        ours.grad = theirs.grad = torch.randn(5, 3)
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("curve", "min_epochs", "stops"),
    [
        ([1, 2, 1], 0, False),
        ([1, 2, 1, 2], 0, True),
        ([2, 1, 1], 4, False),
        ([2, 1, 1, 3], 4, False),
    ],
)
def test_the_stopping_rule(curve, min_epochs, stops):
    history = [Epoch(n + 1, 0.0, value, 0.0) for n, value in enumerate(curve)]
    assert has_converged(history, Training(patience=2, min_epochs=min_epochs)) == stops


def test_the_best_epoch_is_the_one_kept(crowds):
    run = train(LightGCN, LightGCN.Settings(patience=5), crowds, 1)
    assert run.health["stopped"] == "patience"
    assert run.health["best_epoch"] == len(run.history) - 5
    assert run.validation.ndcg(run.model).mean() == max(e.valid_ndcg for e in run.history)
    assert train(LightGCN, LightGCN.Settings(epochs=2), crowds, 1).health["still_improving"]


def test_averaging_blends_the_epochs_and_leaves_training_alone(crowds, monkeypatch):
    def validated_weights(averaging):
        seen = []

        def record(_, model):
            seen.extend(weight.detach().clone() for weight in model.parameters())
            return torch.ones(1)

        monkeypatch.setattr(Task, "ndcg", record)
        train(LightGCN, LightGCN.Settings(epochs=3, averaging=averaging), crowds, 1)
        return seen

    first, second, third = validated_weights(0.0)
    expected = 0.75 * (0.75 * first + 0.25 * second) + 0.25 * third
    torch.testing.assert_close(validated_weights(0.75)[2], expected)


def test_a_split_without_validation_rows(crowds):
    split = replace(crowds, valid=crowds.valid.where(crowds.valid.users < 0))
    assert len(train(LightGCN, LightGCN.Settings(epochs=1), split, 1).validation.held_out) == 60
    assert train(EASE, EASE.Settings(), split, 1).health is None


def test_a_user_with_every_item_does_not_stall_training(crowds):
    everything = Interactions(torch.zeros(41, dtype=torch.long), torch.arange(41), 61, 41)
    run = train(
        LightGCN, LightGCN.Settings(epochs=1), replace(crowds, train=crowds.train | everything), 1
    )
    assert run.history[0].loss > 0


def test_a_model_that_cannot_fit_is_refused_with_its_need(crowds):
    wide = replace(crowds, train=replace(crowds.train, n_items=160_000))
    with pytest.raises(TrainingError, match=r"need 307\.2 GB .* 160,000 items"):
        train(EASE, EASE.Settings(), wide, 1, memory_limit=12 * 10**9)


def test_a_missing_gpu_is_a_clear_error():
    with pytest.raises(InputError, match="CUDA devices"):
        choose_device("cuda:99")


def arguments(folder, table, **changes):
    folder.mkdir(exist_ok=True)
    pq.write_table(table, folder / "split.parquet")
    files = [
        "split.parquet",
        "recommendations.parquet",
        "training.parquet",
        "record.json",
        "checkpoint.pt",
    ]
    given = {name.partition(".")[0]: folder / name for name in files}
    given |= {
        "model": "NGCF",
        "settings": {"epochs": 6, "averaging": 0.5},
        "seed": 1,
        "evaluation": Evaluation(),
    }
    return given | {"device": "cpu", "memory_limit_mb": None, "label": "toy"} | changes


# Runs the step with a checkpoint at every epoch, and is killed after the given one.
KILLED = """
import json, os, signal, sys
from pydantic import validate_call
from recaudit.workflow.steps import train
from recaudit.training.checkpoint import Checkpoint
from recaudit.training.progress import Progress

def trained(_, history):
    print("epoch", len(history), flush=True)
    if len(history) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)

Progress.trained, Checkpoint.is_due = trained, lambda _: True
validate_call(train.run)(**json.loads(sys.argv[1]))
"""


def epochs_run(given, killed_after=0):
    text = json.dumps(given | {"evaluation": {}}, default=str)
    done = subprocess.run(
        [sys.executable, "-c", KILLED, text, str(killed_after)], capture_output=True, text=True
    )
    assert done.returncode == (-9 if killed_after else 0), done.stderr
    return [int(line.split()[1]) for line in done.stdout.splitlines()]


def test_a_killed_job_resumes_to_the_same_lists_and_only_its_own_checkpoint(tmp_path, tastes):
    whole, killed = arguments(tmp_path / "a", tastes), arguments(tmp_path / "b", tastes)
    epochs_run(whole)
    assert epochs_run(killed, killed_after=3) == [1, 2, 3]
    assert not killed["recommendations"].exists()
    saved = killed["checkpoint"].read_bytes()
    assert epochs_run(killed) == [4, 5, 6]
    assert pq.read_table(killed["recommendations"]) == pq.read_table(whole["recommendations"])
    assert not killed["checkpoint"].exists()

    for other in (
        arguments(tmp_path / "c", tastes, settings={"epochs": 6, "averaging": 0.6}),
        arguments(tmp_path / "d", tastes.slice(3)),
    ):
        other["checkpoint"].write_bytes(saved)
        assert epochs_run(other, killed_after=1) == [1]


def test_the_step_writes_lists_history_and_record(tmp_path, tastes):
    given = arguments(tmp_path, tastes, model="Pop", settings={})
    given["checkpoint"].write_bytes(b"damaged")
    step.run(**given)
    first = pq.read_table(given["recommendations"]).filter(pc.field("user_id") == "u99").to_pylist()
    counts = tastes.filter(pc.field("part") == "train")["item_id"].value_counts().to_pylist()
    best = min(counts, key=lambda row: (-row["counts"], row["values"]))
    assert first[0] == {
        "user_id": "u99",
        "rank": 1,
        "item_id": best["values"],
        "score": best["counts"],
    }
    assert pq.read_table(given["training"]).select(["epoch", "loss"]).to_pylist() == [
        {"epoch": 1, "loss": None}
    ]
    record = json.loads(given["record"].read_text())
    assert (record["format_version"], record["device"], record["model"]) == (1, "cpu", "Pop")


def test_a_diverging_run_fails_by_name(tmp_path, tastes):
    given = arguments(tmp_path, tastes, model="LightGCN", settings={"learning_rate": 1e30})
    with pytest.raises(TrainingError, match=r"toy: LightGCN failed: the loss is (nan|inf)"):
        step.run(**given)
    assert not given["recommendations"].exists()


WIDE = """
import resource, torch
from recaudit.models.interactions import Interactions
from recaudit.models.itemknn import ItemKNN
from recaudit.training.task import Task
from recaudit.training.machine import tune_process

tune_process()
torch.manual_seed(0)
for size in (100, 20_000):
    data = Interactions.from_pairs(*torch.randint(size, (2, 3 * size)), size, size)
    kept = list(Task(data, data).lists(ItemKNN(data, ItemKNN.Settings()), 10))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory in Linux's units")
def test_memory_stays_far_below_a_users_by_items_array():
    small, wide = map(int, subprocess.check_output([sys.executable, "-c", WIDE]).split())
    assert (wide - small) * 1024 < 20_000**2 * 4 / 5
