"""RecBole's models, corrected where they would crash, hang or rank wrongly.

Each class keeps the name of the model that it corrects. The other models run as they are.
"""

from types import SimpleNamespace
from typing import Any, Self
from unittest.mock import patch

import numpy as np
import recbole
import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from recaudit.models.recbole import patches

patches.apply()

from recbole.model import general_recommender as stock  # noqa: E402
from recbole.model.general_recommender import itemknn, nncf  # noqa: E402


def network_class(name: str) -> Any:
    """The corrected model, or else RecBole's own, or None if this release lacks it."""
    return globals().get(name) or getattr(stock, name, None)


# In float32 a sigmoid is 1 for every logit above 17, which ties the very items that matter.
# These five rank their logits.


class DMF(stock.DMF):
    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.sigmoid = nn.Identity()


class NeuMF(stock.NeuMF):
    def predict(self, pairs: Any) -> Tensor:
        return self.forward(pairs[self.USER_ID], pairs[self.ITEM_ID])


class NNCF(stock.NNCF):
    predict = NeuMF.predict

    def get_neigh_knn(self) -> Any:
        """Release 1.2.1 moved `method` to the constructor, and left this caller as it was."""
        if recbole.__version__ == "1.2.0":
            return super().get_neigh_knn()

        def as_before(matrix: Any, topk: int) -> Any:
            def compute(method: str) -> Any:
                return itemknn.ComputeSimilarity(matrix, topk, method=method).compute_similarity()

            return SimpleNamespace(compute_similarity=compute)

        with patch.object(nncf, "ComputeSimilarity", as_before):
            return super().get_neigh_knn()


class CDAE(stock.CDAE):
    def full_sort_predict(self, batch: Any) -> Tensor:
        users = batch[self.USER_ID]
        return self.forward(self.get_rating_matrix(users), users)


class NAIS(stock.NAIS):
    def softmax(self, similarity: Tensor, logits: Tensor, size: Tensor, bias: Tensor) -> Tensor:
        return self.mask_softmax(similarity, logits, bias, size.clamp(min=1), 1.0)


class FISM(stock.FISM):
    def user_forward(self, history: Tensor, size: Tensor, *more: Any, **named: Any) -> Tensor:
        """An empty history would be scaled by 0 to a negative power, and score NaN."""
        return super().user_forward(history, size.clamp(min=1), *more, **named)


class ADMMSLIM(stock.ADMMSLIM):
    def full_sort_predict(self, batch: Any) -> Tensor:
        """Without the random noise that RecBole adds to break ties."""
        means = self.item_means * self.center_columns
        rows = self.interaction_matrix[batch[self.USER_ID].numpy()].toarray()
        return torch.from_numpy((rows - means) @ self.item_similarity + means)


class ENMF(stock.ENMF):
    def full_sort_predict(self, batch: Any) -> Tensor:
        """The same scores, without a tensor of users x items x width."""
        users = self.user_embedding(batch[self.USER_ID])
        return (users * self.H_i.weight) @ self.item_embedding.weight.T


class DGCF(stock.DGCF):
    cor_batch_size: int

    def __init__(self, config: Any, dataset: Any) -> None:
        """The correlation's sample can be neither empty nor larger than what it is drawn from."""
        super().__init__(config, dataset)
        self.cor_batch_size = min(max(1, self.cor_batch_size), self.n_users, self.n_items)


class NGCF(stock.NGCF):
    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.training_dropout = config["message_dropout"]

    def train(self, mode: bool = True) -> Self:
        """Release 1.2.0 makes a new dropout layer in each pass, which is never switched off."""
        self.message_dropout = self.training_dropout if mode else 0.0
        return super().train(mode)


class SGL(stock.SGL):
    train = nn.Module.train  # the views are drawn in `start_epoch`, once NumPy has been seeded

    def start_epoch(self) -> None:
        self.graph_construction()

    def calc_ssl_loss(self, users: Tensor, items: Tensor, *views: Tensor) -> Tensor:
        """The same loss through log-sum-exp. RecBole's exp(1/τ) overflows for τ below 0.012."""

        def contrast(ids: Tensor, first: Tensor, second: Tensor) -> Tensor:
            logits = normalize(first[ids]) @ normalize(second).T / self.ssl_tau
            return cross_entropy(logits, ids, reduction="sum")

        return self.ssl_weight * (contrast(users, *views[:2]) + contrast(items, *views[2:]))


class LINE(stock.LINE):
    def get_used_ids(self) -> np.ndarray:
        """The search for a user who lacks an item would never end for an item that all have."""
        audiences = super().get_used_ids()
        for audience in audiences:
            if len(audience) == self.n_users - 1:
                audience.clear()
        return audiences

    def random_num(self, count: int) -> np.ndarray:
        """Uniform users. RecBole walks a shuffled list, and a resumed run would lose its place."""
        return np.random.randint(1, self.n_users, count)


class NCL(stock.NCL):
    """With the schedule that RecBole keeps in a trainer of its own."""

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.warm_up, self.epochs_begun = config["warm_up_step"], 0

    def start_epoch(self) -> None:
        self.epochs_begun += 1
        if self.epochs_begun > self.warm_up:
            self.e_step()

    def run_kmeans(self, vectors: np.ndarray) -> tuple[Tensor, Tensor]:
        """Lloyd's algorithm from scikit-learn, in place of Faiss on a GPU."""
        found = KMeans(min(self.k, len(vectors)), init="random", n_init=1, max_iter=25).fit(vectors)
        centres = torch.from_numpy(found.cluster_centers_).to(self.device)
        return normalize(centres), torch.from_numpy(found.labels_).long().to(self.device)

    def ProtoNCE_loss(self, *arguments: Tensor) -> Tensor | float:
        return super().ProtoNCE_loss(*arguments) if self.epochs_begun > self.warm_up else 0.0

    def calculate_loss(self, batch: Any) -> Tensor:
        ranking, structure, prototypes = super().calculate_loss(batch)
        return ranking + structure + prototypes
