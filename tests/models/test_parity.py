"""With the same weights and batch, our loss, gradients and scores equal RecBole's.

Ours have the settings of studies/paper.yaml, and RecBole's have its defaults.
"""

import random
import sys

import numpy as np
import pytest
import torch
from recbole_twins import copy_weights, recbole_defaults, translate

from recaudit.models import registry
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.recbole import patches
from recaudit.ops import jit
from recaudit.ops.sparse import Sparse

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recbole") / "toy"
    folder.mkdir()
    rng = np.random.default_rng(0)
    present = rng.random((70, 90)) < rng.beta(2, 5, 90)
    rows = [f"u{user}\ti{item}" for user, item in np.argwhere(present)]
    (folder / "toy.inter").write_text("\n".join(["user_id:token\titem_id:token", *rows]))
    return folder


@pytest.fixture
def twins(folder, monkeypatch):
    """Build RecBole's model and ours on the same data. RecBole's padding ids are isolated nodes."""
    from recbole.config import Config
    from recbole.data import create_dataset
    from recbole.utils import get_model

    patches.apply()
    monkeypatch.setattr(sys, "argv", sys.argv[:1])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")

    def build(name, **settings):
        torch.manual_seed(0)
        options = {"data_path": str(folder.parent), "use_gpu": False, "train_batch_size": 256}
        config = Config(name, "toy", config_dict=options | settings)
        dataset = create_dataset(config)
        dataset._change_feat_format()
        theirs = get_model(name)(config, dataset)
        pairs = dataset.inter_feat["user_id"], dataset.inter_feat["item_id"]
        train = Interactions.from_pairs(*pairs, dataset.user_num, dataset.item_num)
        return registry.load(name)(train, recbole_defaults(name, **settings)), theirs, train

    return build


def share_random_state(name, ours, theirs):
    if name == "SGL":
        views = [
            view if isinstance(view, list) else [view] * 3
            for view in (theirs.sub_graph1, theirs.sub_graph2)
        ]
        ours.views = [
            [
                Sparse.from_sorted(*g.coalesce().indices(), g.coalesce().values(), g.shape)
                for g in view
            ]
            for view in views
        ]
    if name == "DGCF":
        random.seed(0)
        users, items = (
            random.sample(range(n), theirs.cor_batch_size) for n in (ours.n_users, ours.n_items)
        )
        ours.correlation_sample = lambda: torch.tensor(users + [ours.n_users + i for i in items])
        random.seed(0)


def their_batch(batch, pointwise):
    from recbole.data.interaction import Interaction

    if not pointwise:
        return Interaction(dict(zip(["user_id", "item_id", "neg_item_id"], batch, strict=True)))
    users, items = batch.pairs()
    labels = (torch.arange(len(users)) < len(batch.users)).float()
    return Interaction({"user_id": users, "item_id": items, "label": labels})


@torch.no_grad()
def their_scores(theirs, train, pointwise=False):
    from recbole.data.interaction import Interaction

    users = torch.arange(train.n_users)
    theirs.eval()
    if pointwise:
        pairs = torch.cartesian_prod(users, torch.arange(train.n_items))
        scores = theirs.predict(Interaction({"user_id": pairs[:, 0], "item_id": pairs[:, 1]}))
    else:
        scores = theirs.full_sort_predict(Interaction({"user_id": users}))
    return scores.view(train.n_users, -1).float()


def assert_agree(ours, theirs, what, tolerance=1e-4):
    scale = theirs.abs().max()
    assert scale > 0, f"{what} is all zero, so it proves nothing"
    assert (ours - theirs).abs().max() <= tolerance * scale, what


@pytest.mark.parametrize("kernels", [True, False], ids=["kernels", "plain-torch"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("NeuMF", {"dropout_prob": 0.0}),
        ("DMF", {}),
        ("NNCF", {"dropout": 0.0}),
        ("LightGCN", {"reg_weight": 0.5}),
        ("LightGCN", {"reg_weight": 0.5, "require_pow": True, "n_layers": 3}),
        ("NGCF", {"reg_weight": 0.5, "message_dropout": 0.0}),
        ("SGL", {"reg_weight": 50.0}),
        ("SGL", {"type": "RW", "ssl_weight": 0.1, "ssl_tau": 0.2}),
        ("DGCF", {"reg_weight": 0.5, "cor_weight": 0.1}),
        ("DGCF", {"n_layers": 2, "n_iterations": 3}),
    ],
)
def test_loss_gradients_and_scores(twins, monkeypatch, name, settings, kernels):
    if not kernels:
        monkeypatch.setattr(jit, "COMPILED_DEVICES", set())
    ours, theirs, train = twins(name, **settings)
    with torch.no_grad():  # initial weights are too small to exercise the non-linear parts
        for parameter in theirs.parameters():
            parameter.normal_(std=0.5 if name == "DGCF" else 0.12)
    copy_weights(name, theirs, ours)
    theirs.train()
    share_random_state(name, ours, theirs)
    rows = torch.randint(len(train), (128,))
    users = train.users[rows]
    batch = Batch(users, train.items[rows], train.sample_absent(users).clamp(min=1))

    our_loss = ours.loss(batch).total()
    their_loss = theirs.calculate_loss(their_batch(batch, ours.pointwise))
    (our_loss + their_loss).backward()

    assert_agree(our_loss, their_loss, "loss", 1e-5)
    expected = translate(name, {key: value.grad for key, value in theirs.named_parameters()})
    for key, parameter in ours.named_parameters():
        assert_agree(parameter.grad, expected[key], key)
    with torch.no_grad():
        scores = ours.eval().scorer().block(torch.arange(train.n_users))
    scores = scores.sigmoid() if ours.pointwise else scores  # RecBole ranks the sigmoid
    assert_agree(scores, their_scores(theirs, train, ours.pointwise), "scores", 1e-5)


@pytest.mark.parametrize(
    ("name", "settings"), [("ItemKNN", {"k": 90}), ("EASE", {"reg_weight": 20.0})]
)
def test_closed_form_scores(twins, name, settings):
    ours, theirs, train = twins(name, **settings)
    scores = ours.scorer().block(torch.arange(train.n_users))
    assert_agree(scores, their_scores(theirs, train), "scores", 1e-5)


def test_itemknn_keeps_the_same_neighbours(twins):
    ours, theirs, train = twins("ItemKNN", k=12, shrink=2.0)
    weights, expected = ours.weights @ torch.eye(train.n_items), torch.tensor(theirs.w.toarray())
    # RecBole has no rule for ties at the k-th neighbour, so only those may differ.
    assert_agree(weights.sort(0).values, expected.sort(0).values, "similarities", 1e-5)
    clear = expected > expected.topk(12, dim=0).values[-1] + 1e-6
    assert_agree(weights[clear], expected[clear], "neighbours", 1e-5)
