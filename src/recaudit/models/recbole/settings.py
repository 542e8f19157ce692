"""A RecBole model's settings as a typed dataclass, made from the defaults that RecBole ships.

RecBole's own `Config` is never built. It would read `sys.argv`, pass strings to `eval` and
overwrite `CUDA_VISIBLE_DEVICES`.
"""

import copy
import re
from collections.abc import Callable
from dataclasses import asdict, field, make_dataclass
from functools import partial
from importlib.resources import files
from typing import Annotated, Any, Literal

import torch
import yaml
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from recaudit.models.recbole.offered import CLOSED_FORM
from recaudit.models.recbole.training_rows import ITEM, LABEL, NEGATIVE_PREFIX, USER
from recaudit.models.settings import Strict, Training, tuned

# Held at RecBole's defaults, and not offered.
_FIXED = {
    # These load pickles.
    *("use_pretrain", "mf_pretrain_path", "mlp_pretrain_path", "pretrain_path"),
    *("train_method", "pre_model_path", "n_cate"),
    # These need ratings or times, which a split does not hold.
    *("inter_matrix_type", "time-aware", "w_min", "w_max"),
    "resolution",  # of NNCF's Louvain mode
    "sparse_feature",  # the same model, with a dense identity matrix over all users and items
    "m_step",  # clusters that outlive an epoch would be lost on resuming
}
_UNREAD = {("DMF", "embedding_size")}
# Read by the model, but missing from its file of defaults.
_UNLISTED = {
    "LightGCN": {"require_pow": False},
    "SimpleX": {"require_pow": False},
    "DiffRec": {"norm": False},
    "LDiffRec": {"norm": False},
}
# Training starts with a long dip in validation NDCG, which must not end the run.
_MIN_EPOCHS = {"SGL": 60}

_Dropped = Annotated[float, Field(ge=0, lt=1)]
_Activation = Literal["sigmoid", "tanh", "relu", "leakyrelu"]
# Settings whose type does not follow from their default.
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("dropout", "dropout_prob", "node_dropout", "message_dropout"), _Dropped),
    **dict.fromkeys(("drop_ratio", "corruption_ratio"), _Dropped),
    **dict.fromkeys(("tau", "ssl_tau", "ssl_temp", "rho"), PositiveFloat),
    **dict.fromkeys(("n_layers", "split_to", "sampling_steps", "warm_up_step"), NonNegativeInt),
    **dict.fromkeys(("anneal_steps", "total_anneal_steps", "vae_anneal_steps"), NonNegativeInt),
    **dict.fromkeys(("mlp_act_func", "ae_act_func"), _Activation),
    "accum": Literal["stack", "sum"],
    "aggregator": Literal["mean", "user_attention", "self_attention"],
    "algorithm": Literal["prod", "concat"],
    "class_num": Annotated[int, Field(ge=2)],
    "hid_activation": Literal["sigmoid", "relu", "tanh"],
    "knn_method": Literal["item", "user"],
    "l1_ratio": Annotated[float, Field(ge=0, le=1)],
    "loss_type": Literal["BCE", "MSE"],
    "margin": Annotated[float, Field(ge=-1, le=1)],
    "mean_type": Literal["x0", "eps"],
    "negative_weight": NonNegativeFloat,
    "neigh_info_method": Literal["random", "knn"],
    "noise_schedule": Literal["linear", "linear-var", "cosine", "binomial"],
    "order": Literal[1, 2],
    "out_activation": Literal["sigmoid", "relu"],
    "steps": Annotated[int, Field(ge=2)],
    "type": Literal["ED", "ND", "RW"],
}

_Rule = tuple[Callable[[Any], bool], str]
_FEW_STEPS: _Rule = (lambda s: s.sampling_steps <= s.steps, "sampling_steps must not exceed steps")
_RULES: dict[str, _Rule] = {
    "AsymKNN": (lambda s: max(s.alpha, s.beta) <= 1, "alpha and beta must be at most 1"),
    "ConvNCF": (
        lambda s: len(s.cnn_channels) - 1 == len(s.cnn_kernels) == len(s.cnn_strides),
        "cnn_kernels and cnn_strides must each be one shorter than cnn_channels",
    ),
    "DGCF": (lambda s: s.embedding_size % s.n_factors == 0, "n_factors must divide embedding_size"),
    "DiffRec": _FEW_STEPS,
    "DMF": (
        lambda s: s.user_hidden_size_list[-1] == s.item_hidden_size_list[-1],
        "user_hidden_size_list and item_hidden_size_list must end in the same size",
    ),
    "LDiffRec": _FEW_STEPS,
    "MultiVAE": (lambda s: s.latent_dimension % 2 == 0, "latent_dimension must be even"),
    "NeuMF": (lambda s: s.mf_train or s.mlp_train, "mf_train or mlp_train must be true"),
    "NNCF": (
        lambda s: s.neigh_num >= s.conv_kernel_size + s.pool_kernel_size - 1,
        "neigh_num must be at least conv_kernel_size + pool_kernel_size - 1",
    ),
}


class _Loader(yaml.SafeLoader):
    """RecBole writes `1e-5`, which YAML 1.1 takes for a string."""


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"\d+e-?\d+$"), None)


class ModelConfig(dict[str, Any]):
    """What a RecBole model takes for a `Config`. Values are passed on as they are."""

    def __init__(self, name: str, settings: Any, device: torch.device, **more: Any) -> None:
        super().__init__(defaults(name) | asdict(settings) | more, device=device)
        self.update(USER_ID_FIELD=USER, ITEM_ID_FIELD=ITEM, NEG_PREFIX=NEGATIVE_PREFIX)
        self.update(LABEL_FIELD=LABEL, RATING_FIELD=None, train_neg_sample_args={"sample_num": 1})
        self.device = device


def defaults(name: str) -> dict[str, Any]:
    path = files("recbole") / "properties" / "model" / f"{name}.yaml"
    return yaml.load(path.read_bytes(), _Loader) | _UNLISTED.get(name, {})


def settings_class(name: str) -> type:
    fields: list[Any] = [
        (key, _TYPES.get(key) or _type_of(value), field(default_factory=partial(copy.copy, value)))
        for key, value in defaults(name).items()
        if key not in _FIXED and (name, key) not in _UNREAD
    ]
    if name in _MIN_EPOCHS:
        fields.append(("min_epochs", int, tuned("min_epochs", _MIN_EPOCHS[name])))

    def check(settings: Any) -> None:
        if name in _RULES:
            holds, problem = _RULES[name]
            if not holds(settings):
                raise ValueError(problem)

    base = Strict if name in CLOSED_FORM else Training
    members = {"__post_init__": check, "__module__": __name__}
    return make_dataclass("Settings", fields, bases=(base,), namespace=members, frozen=True)


def _type_of(default: Any) -> Any:
    match default:
        case [float(), *_]:  # one weight for each part of the model
            count = len(default)
            return Annotated[list[NonNegativeFloat], Field(min_length=count, max_length=count)]
        case list():  # layer sizes
            return Annotated[list[PositiveInt], Field(min_length=min(1, len(default)))]
    return {bool: bool, int: PositiveInt, float: NonNegativeFloat}[type(default)]
