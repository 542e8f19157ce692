"""Two models of your own: one with a closed form, and one trained by gradient descent."""

from dataclasses import dataclass

import torch
from torch import nn

from recaudit.models.base import Loss, NeuralRecommender, Recommender, dot_scorer, small_normal
from recaudit.models.settings import Strict, Training, setting


class PureSVD(Recommender):
    @dataclass(frozen=True)
    class Settings(Strict):
        factors: int = setting(8, "Singular vectors to keep.", ge=1)

    def __init__(self, train, settings):
        super().__init__(train, settings)
        pairs, shape = torch.stack([train.users, train.items]), (train.n_users, train.n_items)
        ones = torch.ones(len(train), device=train.device)
        history = torch.sparse_coo_tensor(pairs, ones, shape, check_invariants=True)
        left, values, self.items = torch.svd_lowrank(history, settings.factors)
        self.users = left * values

    def scorer(self):
        return dot_scorer(self.users, self.items)


class MatrixFactorisation(NeuralRecommender):
    @dataclass(frozen=True)
    class Settings(Training):
        embedding_size: int = setting(16, "Width of the embeddings.", ge=1)

    def __init__(self, train, settings):
        super().__init__(train, settings)
        self.users = small_normal(train.n_users, settings.embedding_size)
        self.items = small_normal(train.n_items, settings.embedding_size)

    def loss(self, batch):
        difference = self.items[batch.positives] - self.items[batch.negatives]
        margins = torch.linalg.vecdot(self.users[batch.users], difference)
        return Loss(nn.functional.softplus(-margins))

    def scorer(self):
        return dot_scorer(self.users, self.items)
