import re
from pathlib import Path

import pytest
import yaml

from recaudit.config.merging import merged_config
from recaudit.config.problems import validated
from recaudit.config.reference import reference
from recaudit.config.study import Study
from recaudit.errors import InputError
from recaudit.models import registry
from recaudit.plan.compiler import compile_plan
from recaudit.plan.model_settings import resolve_settings

ROOT = Path(__file__).parents[2]
LISTS = {"recommendations": {"path": "lists.csv"}}
FIXED = {"datasets": ["a"], "sources": {"a": {"interactions": {"path": "a.csv", "part": "part"}}}}


def study(*files, **changes):
    return validated(Study, merged_config([ROOT / "config.yaml", *files], changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": [1]}, "seed: unknown key; did you mean 'seeds'"),
        ({"audit": {"alfa": 0.1}}, "audit.alfa: unknown key; did you mean 'alpha'"),
        ({"evaluation": {"dept": 50}}, "evaluation.dept: unknown key; did you mean 'depth'"),
        ({"sources": {"a": {"users": {"pth": "x"}}}}, "sources.a.users.pth: .* mean 'path'"),
        ({"models": ["lightgcn"]}, "models: unknown model 'lightgcn'; did you mean 'LightGCN'"),
        ({"models": ["a"], "variants": {"a": {"model": "SLG"}}}, "variants.a.model: unknown"),
        ({"models": ["BPR"]}, "recbole:BPR"),
        ({"release": {"baseline": "Pop", "candidate": "ESAE"}}, "release.candidate: .*'EASE'"),
        ({"variants": {"a": {"epochs": 1}}}, "variants.a: give exactly one"),
        ({"variants": {"a": LISTS | {"epochs": 1}}}, "not trained, so remove epochs"),
        ({"models": ["a"], "variants": {"a": LISTS}}, "no fixed split"),
        (
            FIXED | {"models": ["a"], "variants": {"a": LISTS}, "evaluation": {"negatives": 9}},
            "evaluation.negatives",
        ),
        ({"k": [101]}, "k: 101 is more than the 100 items"),
        ({"k": []}, "k: this cannot be empty"),
        ({"seeds": [1, 1]}, "seeds: '1' is listed 2 times"),
        ({"seeds": "__import__('os')"}, "seeds: Input should be a valid list"),
        ({"device": "gpu"}, "device: .* not 'gpu'"),
    ],
)
def test_mistakes_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        study(**changes)


@pytest.mark.parametrize("name", ["..", "../up", "/abs", "a\\b", "{x}", "a\nb", "", " a", "é" * 60])
def test_names_cannot_leave_their_folder(name):
    with pytest.raises(InputError, match="cannot name a folder"):
        study(models=[name], variants={name: {"model": "Pop"}})
    with pytest.raises(InputError, match="cannot name a folder"):
        study(datasets=[name], sources={name: {"base": "ml-100k"}})


def test_mappings_merge_and_lists_replace(tmp_path):
    (tmp_path / "my.yaml").write_text("seeds: [7]\nbins: {income: [10]}\n")
    merged = study(tmp_path / "my.yaml")
    assert merged.seeds == [7]
    assert merged.bins == {"age": (20, 40, 60), "income": (10,)}


@pytest.mark.parametrize("text", ["seeds: [1", "- 1", "seeds: !!python/object/apply:list [[1]]"])
def test_a_broken_file_is_named_and_never_evaluated(tmp_path, text):
    (tmp_path / "my.yaml").write_text(text)
    with pytest.raises(InputError, match=r"my\.yaml"):
        study(tmp_path / "my.yaml")


def test_training_goes_under_variants_and_only_to_models_that_have_the_setting(tmp_path):
    chosen = study(
        models=["EASE", "LightGCN", "SGL"],
        training={"epochs": 5, "ssl_weight": "1e-3"},  # YAML reads 1e-3 as text
        variants={"SGL": {"model": "SGL", "epochs": 9}},
    )
    assert {name: one.settings for name, one in resolve_settings(chosen, tmp_path).items()} == {
        "EASE": {},
        "LightGCN": {"epochs": 5},
        "SGL": {"epochs": 9, "ssl_weight": 0.001},
    }


def test_settings_are_checked_once(tmp_path, monkeypatch):
    chosen = study(models=["SGL"], training={"epochs": 5})
    first = resolve_settings(chosen, tmp_path)
    monkeypatch.delattr(registry, "load")
    assert resolve_settings(chosen, tmp_path) == first


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"training": {"epoch": 5}}, "training.epoch: .* did you mean 'epochs'"),
        ({"training": {"epochs": 0}}, "training.epochs: .* not 0"),
        (
            {"variants": {"SGL": {"model": "SGL", "ssl_wieght": 1}}},
            "SGL.ssl_wieght: .*'ssl_weight'",
        ),
        ({"variants": {"SGL": {"model": "nowhere:Model"}}}, "cannot load model 'nowhere:Model'"),
    ],
)
def test_mistakes_in_model_settings_are_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        resolve_settings(study(models=["SGL"], **changes), tmp_path)


@pytest.mark.parametrize("path", sorted(ROOT.glob("studies/*.yaml")), ids=lambda path: path.name)
def test_the_shipped_studies_are_valid(path, tmp_path):
    chosen = study(path)
    assert set(compile_plan(chosen, tmp_path).runs) >= set(chosen.models)


@pytest.mark.parametrize("page", ["models.md", "mitigation.md", "extending.md"])
def test_the_manuals_variants_are_valid(page, tmp_path):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"```yaml\n(.*?)```", text, re.S)
    shown = [yaml.safe_load(block) for block in blocks if "my_m" not in block]  # run as examples
    assert shown
    for changes in shown:
        if variants := changes.get("variants"):
            changes.setdefault("models", list(variants))
        chosen = study(**changes)
        assert set(compile_plan(chosen, tmp_path).runs) >= set(chosen.models)


def test_the_reference_is_in_step_with_the_code():
    page = (ROOT / "docs" / "config.md").read_text(encoding="utf-8")
    assert page == reference(ROOT / "config.yaml"), "run `make config-docs`"


def test_recboles_models_have_their_families(tmp_path):
    variants = {name: {"model": f"recbole:{name}"} for name in ("BPR", "NCL")}
    variants["mine"] = {"model": "EASE", "family": "CF"}
    plan = compile_plan(study(models=[*variants, "iALS"], variants=variants), tmp_path)
    assert [role.family for role in plan.roles.values()] == ["MF", "GNN", "CF", "MF"]


def test_representation_is_refused_for_a_model_that_cannot_score_new_users(tmp_path):
    with pytest.raises(InputError, match=r"'LightGCN' cannot score .* EASE"):
        compile_plan(study(representation={"model": "LightGCN", "group": "gender"}), tmp_path)
