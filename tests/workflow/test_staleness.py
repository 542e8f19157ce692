"""Only stale steps rerun."""

import os

RUNS = {f"shop/{model}/{seed}" for model in ("Pop", "LightGCN") for seed in (1, 2)}


def trained(plan):
    return plan.get("train", set()) | plan.get("train_cpu", set())


def append(path, text):
    path.write_text(path.read_text() + text)


def test_comments_touches_moves_and_other_hardware_rerun_nothing(project):
    package = project.move_checkout()
    for source in package.rglob("*.py"):
        append(source, "\n\n# a comment\n")
    for file, old, new in [
        ("models/lightgcn.py", "Propagation layers.", "Layers."),
        ("training/fitting.py", "has no training rows", "lacks training rows"),
    ]:
        assert old in (package / file).read_text()
        (package / file).write_text((package / file).read_text().replace(old, new))
    append(package / "training/progress.py", "\nEDITED = True\n")
    for path in [*project.folder.glob("*.csv"), *project.folder.glob("data/**/*.parquet")]:
        os.utime(path)
    project.configure(device="cpu")
    assert "Nothing to be done" in project.run("--set-threads", "train_cpu=2")


def test_new_edges_groups_and_k_retrain_nothing(project):
    project.configure(bins={"age": [30]}, groups=["age"], k=[5, 100])
    plan = project.plan()
    assert plan["score_users"] == RUNS
    assert "assign_groups" in plan
    assert not {"prepare", "split", "train", "train_cpu"} & set(plan)


def test_new_seed_or_model_trains_only_that(project):
    project.configure(seeds=[1, 2, 3], models=["Pop", "LightGCN", "ItemKNN"])
    plan = project.plan()
    assert plan["split"] == {"shop/3"}
    new_model = {f"shop/ItemKNN/{seed}" for seed in (1, 2, 3)}
    assert trained(plan) == new_model | {"shop/Pop/3", "shop/LightGCN/3"}


def test_a_setting_retrains_only_its_model(project):
    project.configure(variants={"LightGCN": {"model": "LightGCN", "n_layers": 1}})
    assert trained(project.plan()) == {"shop/LightGCN/1", "shop/LightGCN/2"}


def test_editing_a_model_reruns_it_and_what_follows(project):
    append(project.move_checkout() / "models" / "lightgcn.py", "\nEDITED = True\n")
    plan = project.plan()
    assert trained(plan) == plan["score_users"] == {"shop/LightGCN/1", "shop/LightGCN/2"}
    assert "audit" in plan
    assert not {"prepare", "split", "assign_groups"} & set(plan)


def test_editing_a_chart_reruns_only_charts(project):
    for chart in (project.move_checkout() / "render" / "sections").glob("*.py"):
        append(chart, "\nEDITED = True\n")
    assert set(project.plan()) == {"all", "draw_figures", "write_report"}


def test_changed_data_reruns_all_that_used_it(project):
    append(project.folder / "people.csv", "u60,F,33\n")
    plan = project.plan()
    assert {"assign_groups", "audit"} <= set(plan)
    assert not trained(plan)

    append(project.folder / "events.csv", "u0,i99\n")
    assert trained(project.plan()) == RUNS


def test_dropping_a_model_reruns_the_tables_and_that_target_stops_there(project):
    project.configure(models=["LightGCN"])
    assert set(project.plan("tables")) == {"audit", "gather", "tables"}


METRIC = """
from recaudit.metrics.base import Metric

FILL = Metric("Fill", "The list's length.", lambda served, k: served.lists.lengths.clip(0, k) * 1.0)
"""
MODEL = """
from recaudit.models.pop import Pop


class Twin(Pop):
    pass
"""
SECTION = """
from recaudit.render.sections.base import Section

SECTION = Section("Head count", "<p>All {{ report.scope.users }} are here.</p>")
"""


def test_a_new_metric_model_or_section_is_a_file_and_a_line_and_retrains_nothing(project):
    package, runs = project.move_checkout(), project.stamps()
    for folder, name, code, line in [
        ("metrics", "fill", METRIC, 'BUILT_IN["fill"] = "recaudit.metrics.fill:FILL"'),
        ("models", "twin", MODEL, 'BUILT_IN["Twin"] = Entry("recaudit.models.twin", "CF", False)'),
        (
            "render/sections",
            "heads",
            SECTION,
            'SECTIONS["heads"] = "recaudit.render.sections.heads:SECTION"',
        ),
    ]:
        (package / folder / f"{name}.py").write_text(code)
        append(package / folder / "registry.py", f"\n{line}\n")
    append(package / "datasets/built_in.py", '\nBUILT_IN["another"] = {"base": "ml-1m"}\n')
    project.configure(models=["Pop", "LightGCN", "Twin"])
    project.run()
    assert runs.items() < project.stamps().items()
    assert project.table("overall").filter(model="Twin", metric="fill")["mean"].item() == 10
    assert "All 60 are here." in (project.folder / "results/report.html").read_text()
