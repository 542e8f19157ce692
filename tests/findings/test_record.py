"""`findings.json`, a new analysis, and the notebook."""

import hashlib
import json
import re
import sys
from pathlib import Path

import polars as pl
from invented import Shop, people, text
from jupyter_client.manager import KernelManager

import recaudit
from recaudit.analyses import registry

DOCS = Path(__file__).parents[2] / "docs"


def test_the_json_and_the_page_say_what_they_were_made_from(everything):
    results = everything.folder / "results"
    record, page = (
        json.loads((results / "findings.json").read_text()),
        (results / "report.html").read_text(),
    )
    assert {one["path"] for one in record["inputs"]} == {"events.csv", "people.csv", "items.csv"}
    for one in record["inputs"]:
        content = (everything.folder / one["path"]).read_bytes()
        assert one["sha256"] == hashlib.sha256(content).hexdigest()
        assert one["rows"] == content.count(b"\n") - 1
        assert f"{one['path']}: {one['rows']:,} rows, sha256 {one['sha256']}" in page
    assert record["created"] in page
    assert record["config"]["release"]["candidate"] == "calibrated"
    assert f"Release check: {record['decision']}" in (results / "release.txt").read_text()
    documented = (DOCS / "outputs.md").read_text()
    for key in (*record, *record["datasets"][0], *record["findings"][0]):
        assert f"`{key}`" in documented, key


def test_the_documented_analysis_reaches_the_terminal_the_page_and_the_json(tmp_path, monkeypatch):
    manual = (DOCS / "extending.md").read_text()
    (tmp_path / "blanks.py").write_text(
        re.search(r"```python\n(# analyses/blanks.py.*?)```", manual, re.S)[1]
    )
    line = re.search(r'^"blanks": .*', manual, re.M)[0].replace("recaudit.analyses.", "")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(registry.ANALYSES, "blanks", eval(f"{{{line}}}", vars(registry))["blanks"])
    table = people(2000, plan={"free": 0.3, "paid": 0.7}).with_row_index("user_id")
    blank = (pl.col("plan") == "free") & (pl.col("user_id") % 2 == 0)
    found = recaudit.audit_outcomes(
        table.with_columns(spend=pl.when(blank).then(0).when(plan="free").then(20).otherwise(10)),
        measures="spend",
        groups="plan",
    )
    assert found.blanks.filter(verdict="worse")["group"].to_list() == ["free"]
    claim = "users whose plan is free have higher rate of zeros"
    assert claim in text(found)
    assert claim in found.write_report(tmp_path / "page.html").read_text()
    record = json.loads(found.write_findings(tmp_path / "findings.json").read_text())
    assert [one["verdict"] for one in record["findings"] if one["analysis"] == "blanks"] == [
        "worse",
        "better",
    ]


def test_every_chart_can_be_saved(tmp_path):
    from recaudit.render.figures import charts_of

    shop = Shop(people(400, plan={"free": 0.3, "paid": 0.7}))
    items = pl.DataFrame({"item_id": range(300), "categories": list("abcde") * 60})
    lists = shop.lists(0.4), shop.lists(0.5)
    options = {
        "train": shop.train,
        "items": items,
        "groups": "plan",
        "live": "none",
        "settings": {"research": True},
    }
    found = recaudit.check(*lists, shop.held_out, shop.users, **options).audit
    for name in charts_of(found._report):
        chart = found.chart(name)
        assert chart.to_dict()["datasets"]["rows"]
        chart.save(tmp_path / f"{name}.svg")


def test_a_notebook_shows_the_result_and_its_chart():
    example = re.search(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.S)[1]
    manager = KernelManager(transport="ipc")
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel()
    client, shown = manager.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        for cell in (example, "result", "result.chart()"):
            assert (
                client.execute_interactive(cell, output_hook=shown.append)["content"]["status"]
                == "ok"
            )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    result, chart = (
        one["content"]["data"]["text/html"] for one in shown if one["msg_type"] == "execute_result"
    )
    assert "whose channel is web" in result
    assert "<svg" in result
    assert "vegaEmbed" in chart
