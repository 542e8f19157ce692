"""Each measure's name, and a line on how to read it."""

from typing import NamedTuple


class Term(NamedTuple):
    name: str
    reading: str


MEASURES = {
    "difference": Term("Difference", "The best group's mean minus the worst's. 0 is even."),
    "ratio": Term("Ratio", "The lowest group mean over the highest. 1 is even."),
    "worst": Term("Worst group", "The mean of the group that fares worst."),
    "recgap": Term("RecGap", "The mean absolute difference over all pairs of groups. 0 is even."),
    "variance": Term("Variance", "The variance of the group means. Small groups inflate it."),
    "variance_corrected": Term(
        "Corrected variance", "The variance of the group means, less the part due to noise."
    ),
}
NOTIONS = {
    "demographic_parity": Term(
        "Demographic parity",
        "How different the items shown to a group are from those shown to everyone else, from 0 "
        "to 1. Above the value for training items, the model widens a difference in taste.",
    ),
    "generalised_demographic_parity": Term(
        "Generalised demographic parity",
        "How far NDCG strays from its overall mean along a number such as age, with no bins. "
        "It exists for binned groupings only.",
    ),
    "equal_opportunity": Term(
        "Equal opportunity",
        "The gap in the share of held-out items that reach the list. Below 0, the group is "
        "shown less of what it wants.",
    ),
    "false_positive_rate": Term(
        "False-positive rate",
        "The gap in the share of unwanted items that reach the list. It is tiny, because lists "
        "are short and catalogues long.",
    ),
    "equalised_odds": Term(
        "Equalised odds",
        "The larger of the gaps in true- and false-positive rate, without sign. 0 is even.",
    ),
    "treatment_equality": Term(
        "Treatment equality",
        "The gap in missed items for each wrong one shown. It mostly follows how many held-out "
        "items the group's users have.",
    ),
    "wasserstein": Term(
        "Distribution distance",
        "The Wasserstein distance between the group's per-user NDCG and everyone else's. It "
        "sees differences in spread that means hide.",
    ),
    "leakage_auc": Term(
        "Attribute leakage",
        "How well a classifier tells the group from a user's list (AUC). 0.5 is chance, and 1 "
        "means that the list gives the attribute away.",
    ),
}
POPULARITY = {
    "mean_popularity": Term(
        "Mean popularity",
        "The share of users who have an item, averaged over the items shown. Above the value "
        "for training items, the group is pushed towards hits.",
    ),
    "coverage": Term(
        "Coverage",
        "The share of the catalogue shown to anyone in the group. It grows with the group's "
        "size, so compare models rather than groups.",
    ),
    "gini": Term(
        "Gini",
        "How unevenly exposure falls on items: 0 is even, 1 is a single item. Small groups "
        "score higher.",
    ),
}


def names(terms: dict[str, Term]) -> dict[str, str]:
    return {key: term.name for key, term in terms.items()}
