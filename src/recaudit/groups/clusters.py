"""Users who are not independent of each other, such as those of one household or account."""

import numpy as np
from numpy.typing import NDArray

from recaudit.groups.attributes import Attribute
from recaudit.groups.binning import note_conflicts, present
from recaudit.groups.settings import GroupSettings
from recaudit.reading.ids import coded


def clusters_of(
    name: str, attribute: Attribute, users: int, settings: GroupSettings
) -> NDArray[np.int32]:
    """A number for each user. One with no value is a cluster alone.

    The numbers follow the users' order, so that the order of a file's rows changes no draw.
    """
    rows = present(attribute, settings)
    owners, codes = rows["user"].to_numpy(), coded(rows["value"]).codes
    first_user = np.full(codes.max(initial=0) + 1, users, np.int32)
    np.minimum.at(first_user, codes, owners)
    of_user = np.zeros(users, np.int32)
    of_user[owners[::-1]] = codes[::-1]
    note_conflicts(name, Attribute(attribute.reader, rows), of_user[owners] != codes)
    numbers = np.arange(users, dtype=np.int32)
    numbers[owners] = first_user[codes]
    return numbers
