"""RecBole's models in our loop."""

import os
import random
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from recbole.config import Config
from recbole.data import create_dataset
from recbole.data.interaction import Interaction
from recbole.utils import get_model
from trained import step_arguments, train

from recaudit.core.record import read_record
from recaudit.errors import TrainingError
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.recbole import offered
from recaudit.training.checkpoint import Checkpoint
from recaudit.training.fitting import final_task
from recaudit.training.tensor_split import Split
from recaudit.workflow.steps import train as step

# Small and quick, with every schedule that a checkpoint must remember under way by epoch 2.
QUICK = {
    "epochs": 3,
    "batch_size": 256,
    "hidden_dimension": 16,
    "num_conv_kernel": 4,
    "cnn_channels": [1, 2, 2, 2, 2],
    "total_anneal_steps": 50,
    "history_num_per_term": 2,
    "warm_up_step": 1,
    "num_clusters": 4,
}


class Interrupted(Exception):
    pass


class Eager(Checkpoint):
    def is_due(self, _):
        return True


def interrupt(history):
    raise Interrupted


@pytest.mark.parametrize("name", offered.WORKING)
def test_trains_and_a_resumed_run_ends_the_same(name, configured, split, scores, tmp_path):
    def run(**options):
        random.seed()
        np.random.seed()
        return train(*configured(name, QUICK), split, 1, **options)

    whole = run()
    checkpoint, reports = Eager(tmp_path / "checkpoint.pt", "same"), []
    if name not in offered.CLOSED_FORM:
        with pytest.raises(Interrupted):
            run(checkpoint=checkpoint, report=interrupt)
    resumed = run(checkpoint=checkpoint, report=lambda history: reports.append(len(history)))

    assert reports == ([] if name in offered.CLOSED_FORM else [2, 3])
    assert [epoch[:3] for epoch in resumed.history] == [epoch[:3] for epoch in whole.history]
    assert torch.equal(scores(resumed.model), scores(whole.model))
    assert scores(whole.model).isfinite().all()
    (lists,) = final_task(split, None, 1).lists(whole.model, 10)
    assert not (split.train | split.valid).contains(lists.users[:, None], lists.items).any()


@pytest.fixture(scope="module")
def stock_folder(tmp_path_factory, split):
    folder = tmp_path_factory.mktemp("stock") / "toy"
    folder.mkdir()
    pairs = zip(split.train.users.tolist(), split.train.items.tolist(), strict=True)
    lines = ["user_id:token\titem_id:token", *(f"{user}\t{item}" for user, item in pairs)]
    (folder / "toy.inter").write_text("\n".join(lines))
    return folder


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sorted(set(offered.WORKING) - {"Pop", "Random"}))
def test_equals_stock_recbole_with_its_defaults(name, built, scores, stock_folder, monkeypatch):
    def reseed():
        torch.manual_seed(0)
        random.seed(0)
        np.random.seed(0)

    monkeypatch.setattr(sys, "argv", sys.argv[:1])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    options = {"data_path": str(stock_folder.parent), "use_gpu": False, "seed": 0}
    config = Config(name, "toy", config_dict=options)
    dataset = create_dataset(config)
    dataset._change_feat_format()
    dataset.sort(["user_id", "item_id"])
    users, items = dataset.inter_feat["user_id"], dataset.inter_feat["item_id"]
    n_users, n_items = dataset.user_num - 1, dataset.item_num - 1
    ours = built(name, Interactions.from_pairs(users - 1, items - 1, n_users, n_items))
    reseed()
    theirs = get_model(name)(config, dataset).eval()

    everyone, pairs = torch.arange(n_users), torch.ones(n_users, n_items).nonzero()
    with torch.no_grad():
        try:
            expected = theirs.full_sort_predict({"user_id": everyone + 1}).view(n_users, -1)[:, 1:]
        except NotImplementedError:
            expected = theirs.predict({"user_id": pairs[:, 0] + 1, "item_id": pairs[:, 1] + 1})
    found = scores(ours)
    found = found.sigmoid() if name in {"CDAE", "DMF", "NAIS", "NeuMF", "NNCF"} else found
    noise = 2e-5 if name == "ADMMSLIM" else 1e-7
    torch.testing.assert_close(found, expected.view_as(found).float(), rtol=1e-4, atol=noise)

    # LINE's sampler is replaced, and the stock NCL and RecVAE need trainers of their own.
    if name in {*offered.CLOSED_FORM, "LINE", "NCL", "RecVAE"}:
        return
    users, items, negatives = users[::9], items[::9], items[::9] % n_items + 1
    batch = {"user_id": users, "item_id": items, "neg_item_id": negatives}
    if name in offered.POINTWISE:
        labels = torch.tensor([1.0, 0.0]).repeat_interleave(len(users))
        batch = {"user_id": users.repeat(2), "item_id": torch.cat([items, negatives])}
        batch["label"] = labels
    if name == "DGCF":  # the stock sample is too large for so few users
        theirs.cor_batch_size = dataset.user_num
    reseed()
    expected = theirs.train().calculate_loss(Interaction(batch))
    reseed()
    ours.train().start_epoch()
    found = ours.loss(Batch(users - 1, items - 1, negatives - 1)).total()
    assert found.item() == pytest.approx(expected.item(), rel=1e-5)


@pytest.mark.parametrize("name", ["BPR", "NeuMF", "MultiDAE", "RecVAE", "EASE"])
def test_each_kind_of_model_learns_the_two_tastes(name, configured, split):
    values = {"epochs": 15, "learning_rate": 0.01, "hidden_dimension": 16}
    health = train(*configured(name, values), split, 1).health
    assert health.valid_ndcg > health.pop_valid_ndcg + 0.15


def test_recvae_trains_one_half_at_a_time(built):
    model, trained = built("RecVAE", hidden_dimension=8).train(), []
    for batch in model.own_batches():
        model.zero_grad()
        model.loss(batch).total().backward()
        names = [name for name, p in model.network.named_parameters() if p.grad is not None]
        trained.append({name.partition(".")[0] for name in names})
    assert trained == [{"encoder"}] * 3 + [{"decoder"}]


@pytest.mark.parametrize("name", ["LightGCN", "DMF"])
def test_scores_come_from_the_best_epoch_and_not_from_a_cache(name, built, scores):
    model = built(name)
    first, best = scores(model), {key: t.clone() for key, t in model.state_dict().items()}
    for parameter in model.parameters():
        parameter.data.mul_(2)
    assert not torch.equal(scores(model), first)
    model.load_state_dict(best)
    assert torch.equal(scores(model), first)


@pytest.mark.parametrize("name", ["SGL", "MultiVAE", "ItemKNN"])
def test_held_out_rows_do_not_reach_the_model(name, configured, split, scores):
    swapped = Split(split.user_ids, split.item_ids, split.train, split.test, split.valid)
    runs = [train(*configured(name, {"epochs": 1}), data, 1) for data in (split, swapped)]
    assert torch.equal(*(scores(run.model) for run in runs))


@pytest.mark.parametrize("name", ["NeuMF", "BPR"])
def test_sampled_candidates_keep_their_scores(name, built, split, scores):
    model = built(name)
    (lists,) = final_task(split, 5, 1).lists(model, 10)
    listed = (lists.items >= 0) & (split.train.profile_sizes[lists.users, None] > 0)
    expected = scores(model)[lists.users[:, None], lists.items]
    torch.testing.assert_close(lists.scores[listed], expected[listed])


def test_a_model_too_large_for_the_machine_is_refused(configured):
    ids = torch.arange(160_000)
    wide = Interactions.from_pairs(ids % 10, ids, 10, len(ids))
    with pytest.raises(TrainingError, match=r"would need 614\.4 GB"):
        train(*configured("EASE"), Split(None, None, wide, wide, wide), 1, memory_limit=10**10)


def test_the_step_writes_our_files_and_touches_nothing_else(rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    monkeypatch.setattr(sys, "argv", ["job", "--embedding_size=oops"])
    monkeypatch.setattr(step, "tune_process", lambda *_: None)  # it would outlast this test
    settings = {"patience": 2, "learning_rate": 1e-9}
    files = step_arguments(tmp_path, rows, model="recbole:BPR", settings=settings)
    step.run(**files)
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "3"
    assert set(tmp_path.iterdir()) <= {value for value in files.values() if isinstance(value, Path)}
    listed = pq.read_table(files["recommendations"])["user_id"]
    assert set(listed.to_pylist()) == set(rows["user_id"].to_pylist()) >= {"NA", "cold"}
    record = read_record(files["record"])
    assert record.settings["embedding_size"] == 64
    assert "recbole" in record.versions
    assert (record.health.stopped, record.health.epochs) == ("patience", 3)
