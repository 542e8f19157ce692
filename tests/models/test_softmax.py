"""The sampled softmax against the whole softmax, and against each model's own ranking."""

import pytest
import torch

from recaudit.models import registry
from recaudit.models.defaults import temperature
from recaudit.models.interactions import Interactions
from recaudit.models.slates import slates
from recaudit.ops import jit
from recaudit.training.fitting import Trainer, validation_task

NEURAL = [name for name, entry in registry.BUILT_IN.items() if entry.neural]


@pytest.fixture
def train():
    torch.manual_seed(0)
    present = torch.rand(150, 90) < torch.rand(90) ** 3
    return Interactions.from_pairs(*present.nonzero(as_tuple=True), *present.shape)


def losses_from(scores, slate, temperature):
    negative = scores[slate.users[slate.first_rows][:, :, None], slate.negatives[:, None]]
    return slate.losses(scores[slate.users, slate.positives], negative, temperature)


def test_an_epoch_has_each_row_once_and_a_users_rows_together(train):
    epoch = list(slates(train, train.users, train.items, 700, 8, torch.zeros(90)))
    users = torch.cat([slate.users for slate in epoch])
    items = torch.cat([slate.positives for slate in epoch])
    assert len(users.unique_consecutive()) == 150
    assert not torch.equal(users, train.users)
    assert torch.equal((users * 90 + items).sort().values, train.users * 90 + train.items)


def test_many_draws_give_the_softmax_over_the_whole_catalogue(train):
    scores = torch.randn(150, 90) / 4 + train.popularity / 100
    prior = torch.rand(90) + 0.1
    (slate,) = slates(train, train.users, train.items, len(train), 20_000, prior.log())
    exps = (scores / 0.5).exp() * prior
    own = exps[slate.users, slate.positives]
    expected = -(own / (own + exps.sum(1)[slate.users])).log()
    torch.testing.assert_close(losses_from(scores, slate, 0.5), expected, atol=0.005, rtol=0)


@pytest.mark.parametrize("name", NEURAL)
@pytest.mark.parametrize("prior", [0, 0.75])
def test_a_model_trains_on_the_scores_that_it_ranks_by(name, prior, train, monkeypatch):
    kind = registry.load(name)
    model = kind(train, kind.Settings(popularity_prior=prior)).eval()
    slate = next(slates(train, train.users, train.items, 2000, 16, model.log_prior))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += torch.randn_like(parameter) / 5
        scores = model.scorer().block(torch.arange(150))
    scores -= model.settings.temperature * prior * (train.popularity + 1).log()
    expected = losses_from(scores, slate, model.settings.temperature)
    if name == "SGL":  # which sums over the batch
        expected *= len(expected)
    model.start_epoch()

    gradients = []
    for devices in ({"cpu"}, set()):
        monkeypatch.setattr(jit, "COMPILED_DEVICES", devices)
        torch.manual_seed(1)
        loss = model.loss(slate)
        torch.testing.assert_close(loss.ranking, expected, rtol=1e-4, atol=1e-4)
        found = torch.autograd.grad(loss.total(), list(model.parameters()), materialize_grads=True)
        gradients.append(torch.cat([one.flatten() for one in found]))
    assert (gradients[0] - gradients[1]).abs().max() < 1e-3 * gradients[0].abs().max()


@pytest.mark.parametrize("name", NEURAL)
def test_the_original_loss_still_trains(name, crowds):
    kind = registry.load(name)
    settings = kind.Settings(loss="original", epochs=6, learning_rate=0.01)
    history = Trainer(kind, settings, 1).fit(validation_task(crowds, None, 1)).history
    assert history[-1].loss < history[0].loss


def test_the_temperature_worked_on_paper():
    def of(items, rows_each):
        users = torch.arange(3).repeat_interleave(rows_each)
        return temperature(Interactions(users, torch.arange(len(users)), 5, items))

    assert of(10_000, 25) == pytest.approx(0.13 * 1.1)
    assert of(10_000, 1) == pytest.approx(0.13 * 3.5)
    assert of(10**8, 25) == pytest.approx(0.08 * 1.1)
