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
    for chart in (project.move_checkout() / "report" / "charts").glob("*.py"):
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
    assert set(project.plan("tables")) == {"audit", "gather_tables", "tables"}
