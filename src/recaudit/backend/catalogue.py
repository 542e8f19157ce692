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
