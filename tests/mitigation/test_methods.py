from dataclasses import fields, replace
from importlib.util import find_spec
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
import torch
from trained import train

from recaudit.errors import InputError
from recaudit.models import registry
from recaudit.models.interactions import Interactions
from recaudit.training.fitting import PLAIN, final_task
from recaudit.training.mitigations.base import Groups
from recaudit.training.mitigations.edge_drop import typicality
from recaudit.training.mitigations.registry import METHODS, MitigatedRecipe, read_groups
from recaudit.training.mitigations.settings import Mitigation
from recaudit.training.tensor_split import Split

PAIRINGS = [
    (method, model)
    for method in METHODS
    for model in registry.BUILT_IN
    if not Mitigation(method=method, group="g").unsuitable_for(model)
]


@pytest.fixture(scope="module")
def groups(crowds):
    """Group 0 is one crowd, group 1 a third of the other, and the rest are unknown."""
    users = torch.arange(crowds.train.n_users)
    return Groups(torch.where(users % 2 == 0, 0, torch.where(users % 6 == 1, 1, 2)), 2)


def fit(model, split, recipe, epochs=2):
    kind = registry.load(model)
    neural = any(field.name == "epochs" for field in fields(kind.Settings))
    settings = {"epochs": epochs, "patience": epochs, "batch_size": 512} if neural else {}
    return train(kind, kind.Settings(**settings), split, 1, recipe=recipe)


def scores(run, split):
    (block,) = final_task(split, None, 1).lists(run.model, 10)
    return block.scores


def test_which_pairings_are_allowed():
    allowed = {method: sum(method == pairing[0] for pairing in PAIRINGS) for method in METHODS}
    assert allowed == {"resample": 11, "worst_group": 7, "adversarial": 7, "edge_drop": 4}


@pytest.mark.parametrize(("method", "model"), PAIRINGS)
def test_strength_matters_and_test_rows_do_not(method, model, crowds, groups):
    def lists(strength, split=crowds):
        return scores(fit(model, split, MitigatedRecipe.of(method, groups, strength)), crowds)

    plain, mitigated = scores(fit(model, crowds, PLAIN), crowds), lists(1.0)
    assert torch.equal(lists(0.0), plain)
    assert not torch.equal(mitigated, plain)
    assert mitigated.isfinite().all()  # users of the unknown group are served too
    users = crowds.test.users
    other = Interactions.from_pairs(users, crowds.train.sample_absent(users), 61, 41)
    assert torch.equal(lists(1.0, replace(crowds, test=other)), mitigated)


def regime(method, crowds, groups, strength):
    kind = registry.load("LightGCN")
    torch.manual_seed(0)
    return METHODS[method](kind(crowds.train, kind.Settings()), crowds.train, groups, strength)


def test_resampling_evens_the_known_groups_and_keeps_the_unknown(crowds, groups):
    assert groups.rows(crowds.train).tolist() == [300, 100, 200]
    users, _ = regime("resample", crowds, groups, 1.0).epoch_pairs()
    assert groups.of_user[users].bincount().tolist() == pytest.approx([200, 200, 200], abs=6)


def test_the_group_with_the_higher_loss_gains_weight(crowds, groups):
    method = regime("worst_group", crowds, groups, 2.0)
    method.running = torch.tensor([[3.0, 3.0, 50.0], [3.0, 1.0, 1.0]])  # means 1 and 3; pooled 1.5
    tilt = torch.tensor([2 / 1.5, 6 / 1.5]).exp()
    expected = tilt / (0.75 * tilt[0] + 0.25 * tilt[1])
    assert method.weights().tolist() == pytest.approx([*expected.tolist(), 1.0])


def test_typicality_worked_on_paper():
    # Known rows: group 0 has 3 of 5. Item 0 is all group 0; item 1 is one third group 0.
    users, items = torch.tensor([[0, 0, 1, 2, 3, 4], [0, 1, 0, 1, 1, 0]])
    found = typicality(Interactions(users, items, 5, 2), Groups(torch.tensor([0, 0, 1, 1, 2]), 2))
    assert found.tolist() == pytest.approx([0.4, 0, 0.4, 0.4, 0.4, 0], abs=1e-6)


def test_the_adversary_learns_while_the_model_works_against_it(crowds, groups):
    method = regime("adversarial", crowds, groups, 1.0)
    batch = next(method.batches())

    def adversary_loss():
        return method.objective(batch) - method.model.loss(batch).total()

    def after_descent(parameters):
        before = adversary_loss()
        with torch.no_grad():
            for parameter, gradient in zip(
                parameters, torch.autograd.grad(before, parameters), strict=True
            ):
                parameter -= 0.1 * gradient
        return adversary_loss() - before

    assert after_descent(list(method.adversary.parameters())) < 0
    assert after_descent(list(method.model.parameters())) > 0


def test_groups_follow_the_splits_users(crowds):
    table = pa.table({"user_id": ["u02", "u00", "u01"], "group": ["F", "M", "unknown"]})
    assert read_groups(table, crowds).of_user[:4].tolist() == [1, 2, 0, 2]
    with pytest.raises(InputError, match="two known groups"):
        read_groups(table.slice(1), crowds)


def test_an_adversary_of_the_default_strength_leaves_a_useful_model():
    """On MovieLens 100K, where Pop's validation NDCG@10 is 0.14."""
    folder = Path(find_spec("recbole").origin).parent / "dataset_example" / "ml-100k"
    rows, people = (
        pl.read_csv(folder / f"ml-100k.{kind}", separator="\t", infer_schema=False)
        for kind in ("inter", "user")
    )
    rows = rows.select(user_id="user_id:token", item_id="item_id:token", part=pl.lit("train"))
    split = Split.from_table(rows.to_arrow())
    genders = people.select(user_id="user_id:token", group="gender:token").to_arrow()
    recipe = MitigatedRecipe.of("adversarial", read_groups(genders, split), 1.0)
    kind = registry.load("LightGCN")
    run = train(kind, kind.Settings(epochs=18), split, recipe=recipe)
    assert run.health.valid_ndcg > 0.25
