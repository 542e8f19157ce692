"""Training rows in the form that RecBole's models read."""

import logging

from recbole.data.dataset import Dataset
from recbole.data.interaction import Interaction

from recaudit.models.interactions import Interactions

USER, ITEM, LABEL, NEGATIVE_PREFIX = "user_id", "item_id", "label", "neg_"
PADDING = 1  # RecBole keeps id 0 for padding, so its ids are our indices plus this


class TrainingRows(Dataset):
    """A RecBole dataset with no files behind it: RecBole sees no path, name or text id."""

    def __init__(self, train: Interactions) -> None:
        self.uid_field, self.iid_field, self.dataset_path = USER, ITEM, ""
        self.logger = logging.getLogger(__name__)
        self._sizes = {USER: train.n_users + PADDING, ITEM: train.n_items + PADDING}
        self.inter_feat = Interaction(
            {USER: train.users.cpu() + PADDING, ITEM: train.items.cpu() + PADDING}
        )

    def num(self, field: str) -> int:
        return self._sizes[field]
