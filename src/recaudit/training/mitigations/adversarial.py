"""Hide the group from user vectors, by gradient reversal (Ganin and Lempitsky, ICML 2015)."""

from torch import Tensor, nn

from recaudit.models.interactions import Batch
from recaudit.ops.rowwise import normalise
from recaudit.training.mitigations.base import Mitigated

_ROWS = 256  # from all over each batch; the adversary needs no more
_HIDDEN = 32
# A softmax over the catalogue stays over ten times as large as a loss over one negative. With its
# whole weight, the adversary would leave a model little better than Pop.
_SHARE_OF_SOFTMAX = 0.1


class Adversarial(Mitigated):
    def prepare(self) -> None:
        # Every known group counts equally, or the adversary would just name the largest.
        self.class_weights = 1 / self.groups.rows(self.usable).clamp(min=1)
        self.class_weights[-1] = 0
        self.model.start_epoch()
        probe = self.model.loss(next(self.batches()))
        assert probe.user_vectors, "every built-in neural model has user vectors"
        self.adversary = nn.Sequential(
            nn.Linear(probe.user_vectors(slice(1)).shape[1], _HIDDEN),
            nn.LeakyReLU(),
            nn.Linear(_HIDDEN, self.groups.n_known + 1),
        )

    def objective(self, batch: Batch) -> Tensor:
        loss, part = self.model.loss(batch), slice(None, None, len(batch.users) // _ROWS + 1)
        assert loss.user_vectors
        vectors = normalise(loss.user_vectors(part))
        groups = self.groups.of_user[batch.users[part]]
        # Scaling by the ranking loss gives `strength` one meaning for summed and averaged losses.
        reversal = -self.strength * loss.ranking.detach().mean()
        if self.softmax:
            reversal = reversal * _SHARE_OF_SOFTMAX
        vectors.register_hook(lambda gradient: reversal * gradient)
        errors = nn.functional.cross_entropy(self.adversary(vectors), groups, reduction="none")
        weights = self.class_weights[groups]
        return loss.total() + errors @ (weights / weights.sum().clamp(min=1e-30))
