"""RecBole's general recommenders: how each is fitted, and why the others are refused.

Importing this module imports neither torch nor RecBole.
"""

CLOSED_FORM = (
    "ADMMSLIM", "AsymKNN", "EASE", "ItemKNN", "NCEPLRec", "Pop", "Random", "SLIMElastic",
)  # fmt: skip
PAIRWISE = (
    "BPR", "ConvNCF", "DGCF", "GCMC", "LightGCN", "LINE", "NCL", "NGCF", "SGL", "SimpleX",
    "SpectralCF",
)  # fmt: skip
POINTWISE = ("DMF", "FISM", "NAIS", "NeuMF", "NNCF")
USER_WISE = ("CDAE", "DiffRec", "ENMF", "LDiffRec", "MacridVAE", "MultiDAE", "MultiVAE", "RecVAE")

WORKING = tuple(sorted((*CLOSED_FORM, *PAIRWISE, *POINTWISE, *USER_WISE), key=str.lower))
REFUSED = {
    "RaCT": "it is trained in three separate runs that pass pickles to each other; "
    "its first run alone is recbole:MultiVAE",
}

# Of the models that have no built-in namesake. Autoencoders and diffusion models are `other`.
_FAMILIES = {
    "CF": ("ADMMSLIM", "AsymKNN", "FISM", "NAIS", "SLIMElastic"),
    "MF": ("BPR", "ConvNCF", "ENMF", "NCEPLRec", "SimpleX"),
    "GNN": ("GCMC", "NCL", "SpectralCF"),
    "baseline": ("Random",),
}


def family_of(name: str) -> str:
    return next((family for family, names in _FAMILIES.items() if name in names), "other")
