"""Our models with RecBole's settings and weights, for the parity tests and the benchmarks."""

from dataclasses import fields
from pathlib import Path

import torch
import yaml

from recaudit.models import registry

PAPER = yaml.safe_load((Path(__file__).parents[1] / "studies" / "paper.yaml").read_text())


def recbole_defaults(name, **changes):
    """The model's settings in the paper's study, which are RecBole's defaults."""
    kind = registry.load(name).Settings
    given = PAPER["training"] | PAPER["variants"].get(name, {}) | changes
    return kind(**{field.name: given[field.name] for field in fields(kind) if field.name in given})


def copy_weights(name, theirs, ours):
    """Both have RecBole's default sizes, and its ids."""
    ours.load_state_dict(translate(name, dict(theirs.named_parameters())))
    if name == "NNCF":
        for tower, drawn in (ours.user_tower, theirs.u_neigh), (ours.item_tower, theirs.i_neigh):
            tower.neighbours = drawn.where(drawn > 0, len(tower.embeddings) - 1)


def mlp(ours, theirs, count):
    """RecBole's layers are dropout, affine, ReLU in one sequence."""
    return {
        f"{ours}.layers.{n}.{part}": f"{theirs}.mlp_layers.{3 * n + 1}.{part}"
        for n in range(count)
        for part in ("weight", "bias")
    }


def translate(name, t):
    """RecBole's tensors (weights or gradients, by name) under our names and in our layouts."""

    def stacked(user, item):
        return torch.cat([t[f"{user}.weight"], t[f"{item}.weight"]])

    def renamed(names):
        return {ours: t[theirs] for ours, theirs in names.items()}

    def with_none_row(table):  # RecBole's "no neighbour" is row 0, and ours is an extra last row
        return torch.cat([torch.zeros_like(table[:1]), table[1:], table[:1]])

    if name == "NeuMF":
        return renamed(mlp("mlp", "mlp_layers", 2)) | {
            **{
                n: t[f"{n}_embedding.weight"]
                for n in ("user_mf", "item_mf", "user_mlp", "item_mlp")
            },
            "output.weight": t["predict_layer.weight"],
            "output.bias": t["predict_layer.bias"],
        }
    if name == "DMF":
        out = {}
        for side in ("user", "item"):
            out |= renamed(mlp(f"{side}_tower.mlp", f"{side}_fc_layers", 2))
            out[f"{side}_tower.projection"] = t[f"{side}_linear.weight"].T
        return out
    if name == "NNCF":
        out = renamed(mlp("mlp", "mlp_layers", 4))
        # RecBole flattens a tower's output filter by filter, and we window by window.
        ids, towers = out["mlp.layers.0.weight"].tensor_split([64], dim=1)
        out["mlp.layers.0.weight"] = torch.cat([ids, towers.view(-1, 2, 128, 3).mT.flatten(1)], 1)
        for part in ("weight", "bias"):
            out[f"output.{part}"] = t[f"out_layer.{part}"]
        for side in ("user", "item"):
            out[f"{side}_embeddings"] = t[f"{side}_embedding.weight"]
            out[f"{side}_tower.embeddings"] = with_none_row(t[f"{side}_neigh_embedding.weight"])
            out |= {
                f"{side}_tower.filters.{p}": t[f"{side}_conv.0.{p}"] for p in ("weight", "bias")
            }
        return out
    out = {"embeddings": stacked("user_embedding", "item_embedding")}
    for n in range(3 if name == "NGCF" else 0):
        maps = [f"GNNlayers.{n}.linear", f"GNNlayers.{n}.interActTransform"]
        out[f"layers.{n}.weight"] = torch.cat([t[f"{m}.weight"] for m in maps], 1)
        out[f"layers.{n}.biases"] = torch.stack([t[f"{m}.bias"] for m in maps])
    return out
