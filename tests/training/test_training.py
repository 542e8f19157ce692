import json
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import torch
from scipy import stats
from trained import step_arguments as arguments
from trained import train

from recaudit.errors import InputError, TrainingError
from recaudit.models.base import Recommender, Scorer
from recaudit.models.ease import EASE
from recaudit.models.interactions import Interactions
from recaudit.models.lightgcn import LightGCN
from recaudit.models.ngcf import NGCF
from recaudit.models.settings import Training
from recaudit.training import adam, task
from recaudit.training.adam import Adam
from recaudit.training.assessment import paired_p_value
from recaudit.training.checkpoint import Checkpoint
from recaudit.training.evaluation import Evaluation
from recaudit.training.loop import Epoch, has_converged
from recaudit.training.machine import choose_device, explained_shortage
from recaudit.training.task import Task
from recaudit.workflow.steps import train as step


@pytest.mark.parametrize("private_kernel", [True, False])
@pytest.mark.parametrize("piece", [4, 100])
def test_adam_equals_torchs(private_kernel, piece, monkeypatch):
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(5, 3)) for _ in range(2))
    optimisers = Adam([ours], 0.1), torch.optim.Adam([theirs], 0.1)
    monkeypatch.setattr(adam, "_PIECE", piece)
    if not private_kernel:
        monkeypatch.delattr(torch, "_fused_adam_")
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
    run = train(LightGCN, LightGCN.Settings(patience=5, validate_every=2), crowds, 1)
    assert run.health.stopped == "patience"
    assert run.health.best_epoch == len(run.history) - 6
    assert [one.valid_ndcg is None for one in run.history[:4]] == [True, False, True, False]
    assert run.validation.ndcg(run.model).mean() == max(e.valid_ndcg for e in run.history[1::2])
    assert train(LightGCN, LightGCN.Settings(epochs=2), crowds, 1).health.still_improving


def test_averaging_blends_the_epochs_and_leaves_training_alone(crowds, monkeypatch):
    def validated_weights(averaging):
        seen = []

        def record(_, model):
            seen.extend(weight.detach().clone() for weight in model.parameters())
            return torch.ones(1)

        monkeypatch.setattr(Task, "ndcg", record)
        settings = LightGCN.Settings(epochs=3, averaging=averaging, validate_every=1)
        train(LightGCN, settings, crowds, 1)
        return seen[:3]

    first, second, third = validated_weights(0.0)
    expected = 0.75 * (0.75 * first + 0.25 * second) + 0.25 * third
    torch.testing.assert_close(validated_weights(0.75)[2], expected)


def test_stopping_looks_at_a_fixed_sample_and_health_at_everyone(crowds, monkeypatch):
    monkeypatch.setattr(task, "_SAMPLE_CELLS", 0)
    monkeypatch.setattr(task, "_LEAST_SAMPLE", 20)
    looked_at, ndcg = [], Task.ndcg
    monkeypatch.setattr(Task, "ndcg", lambda *a: looked_at.append(a[0].judged_users) or ndcg(*a))
    train(LightGCN, LightGCN.Settings(epochs=2, validate_every=1), crowds, 1)
    assert list(map(len, looked_at)) == [20, 20, 60, 60]
    assert torch.equal(*looked_at[:2])


@pytest.mark.parametrize(
    ("model", "settings", "recorded"),
    [
        ("ItemKNN", {"k": 7}, {"k": 7, "shrink": 10, "alpha": 0.25}),
        ("EASE", {}, {"reg_weight": 100}),
        ("LightGCN", {"epochs": 1}, {"temperature": pytest.approx(0.3125, abs=0.001)}),
        ("LightGCN", {"epochs": 1, "loss": "original"}, {"temperature": None}),
    ],
)
def test_the_record_has_the_settings_that_the_data_chose(
    tmp_path, tastes, model, settings, recorded
):
    given = arguments(tmp_path, tastes, model=model, settings=settings)
    step.run(**given)
    stored = json.loads(given["record"].read_text())["settings"]
    assert {key: stored[key] for key in recorded} == recorded


def test_a_split_without_validation_rows(crowds):
    split = replace(crowds, valid=crowds.valid.where(crowds.valid.users < 0))
    assert len(train(LightGCN, LightGCN.Settings(epochs=1), split, 1).validation.held_out) == 60
    assert train(EASE, EASE.Settings(), split, 1).health.stopped == "closed form"


def test_a_user_with_every_item_does_not_stall_training(crowds):
    everything = Interactions(torch.zeros(41, dtype=torch.long), torch.arange(41), 61, 41)
    run = train(
        LightGCN, LightGCN.Settings(epochs=1), replace(crowds, train=crowds.train | everything), 1
    )
    assert run.history[0].loss > 0


def test_a_model_that_cannot_fit_is_refused_with_its_need(crowds):
    wide = replace(crowds, train=replace(crowds.train, n_users=160_000, n_items=900_000))
    with pytest.raises(TrainingError, match=r"need 102\.4 GB .* 160,000 users"):
        train(EASE, EASE.Settings(), wide, 1, memory_limit=12 * 10**9)


def test_a_missing_gpu_is_a_clear_error():
    with pytest.raises(InputError, match="CUDA devices"):
        choose_device("cuda:99")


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

Progress.trained, Checkpoint.is_due = trained, lambda *_: True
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
    saved = (checkpoint := tmp_path / "b/checkpoint.pt").read_bytes()
    assert epochs_run(killed) == [4, 5, 6]
    assert pq.read_table(killed["recommendations"]) == pq.read_table(whole["recommendations"])
    assert not checkpoint.exists()

    middle = len(saved) // 2
    damaged = saved[:middle] + bytes([saved[middle] ^ 1]) + saved[middle + 1 :]
    for content, fingerprint in (saved, "another"), (damaged, "a"), (saved[:middle], "a"):
        checkpoint.write_bytes(content)
        assert epochs_run(killed | {"fingerprint": fingerprint}, killed_after=1) == [1]


def test_a_checkpoint_is_due_within_a_minute_unless_saving_is_dear(tmp_path, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    checkpoint = Checkpoint(tmp_path / "checkpoint.pt", "a")
    now[0] = 40
    assert (checkpoint.is_due(5), checkpoint.is_due(20)) == (False, True)
    monkeypatch.setattr(torch, "save", lambda *_: now.append(now.pop() + 2))
    checkpoint.save({})
    now[0] += 99
    assert not checkpoint.is_due(5)
    now[0] += 1
    assert checkpoint.is_due(5)


@pytest.mark.parametrize("refit", [False, True])
def test_the_final_model_has_all_training_rows_and_validation_rows_if_asked(
    tmp_path, tastes, refit
):
    table = tastes if refit else tastes.filter(pc.field("part") != "valid")
    given = arguments(tmp_path, table, model="Pop", settings={}, evaluation=Evaluation(refit=refit))
    step.run(**given)
    listed = pq.read_table(given["recommendations"]).filter(pc.field("user_id") == "u99")
    assert pc.sum(listed["score"]).as_py() == (720 if refit else 600)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (lambda n: torch.zeros(n, 42), r"shape \(60, 42\)"),
        (lambda n: torch.zeros(n * 41), "shape"),
        (lambda n: torch.full((n, 41), torch.inf), "not finite"),
        (lambda n: torch.zeros(n, 41).numpy(), "must be a tensor"),
    ],
)
def test_a_plug_ins_bad_scores_never_become_lists(crowds, scores, message):
    class Own(Recommender):
        def scorer(self):
            return Scorer(lambda users: scores(len(users)))

    with pytest.raises(TrainingError, match=message):
        train(Own, Own.Settings(), crowds)


def test_wide_layers_train(crowds):
    settings = NGCF.Settings(embedding_size=256, hidden_size_list=(256,) * 3, epochs=2)
    assert train(NGCF, settings, crowds).health.valid_ndcg > 0


def test_a_lead_over_pop_must_be_clear():
    gains = np.random.default_rng(0).normal(0.02, 0.3, 500)
    expected = stats.ttest_1samp(gains, 0, alternative="greater").pvalue
    assert gains.mean() > 0
    assert paired_p_value(gains) == pytest.approx(expected, abs=0.003)
    assert expected > 0.025


def test_running_out_of_gpu_memory_says_what_to_change():
    with pytest.raises(TrainingError, match="batches_per_epoch"), explained_shortage():
        raise torch.OutOfMemoryError("CUDA out of memory.")


def test_the_step_writes_lists_history_and_record(tmp_path, tastes):
    given = arguments(tmp_path, tastes, model="Pop", settings={})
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
    assert (record["format_version"], record["device"], record["model"]) == (2, "cpu", "Pop")


def test_a_diverging_run_fails_by_name(tmp_path, tastes):
    settings = {"learning_rate": 1e30, "loss": "original"}
    given = arguments(tmp_path, tastes, model="LightGCN", settings=settings)
    with pytest.raises(TrainingError, match=r"toy: LightGCN failed: the loss is (nan|inf)"):
        step.run(**given)
    assert not given["recommendations"].exists()


WIDE = """
import resource, torch
from recaudit.models.interactions import Interactions
from recaudit.models.itemknn import ItemKNN
from recaudit.training.task import Task
from recaudit.training.machine import tune_process

tune_process('ItemKNN', torch.device('cpu'))
torch.manual_seed(0)
for size in (100, 20_000):
    data = Interactions.from_pairs(*torch.randint(size, (2, 3 * size)), size, size)
    kept = list(Task(data, data, data).lists(ItemKNN(data, ItemKNN.Settings()), 10))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def test_memory_stays_far_below_a_users_by_items_array():
    small, wide = map(int, subprocess.check_output([sys.executable, "-c", WIDE]).split())
    assert (wide - small) * (1024 if sys.platform == "linux" else 1) < 20_000**2 * 4 / 5
