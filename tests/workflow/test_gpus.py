"""With a stand-in for `nvidia-smi` that lists two cards."""

import os
from types import SimpleNamespace

import pytest

from recaudit.errors import InputError
from recaudit.workflow import gpus, session


@pytest.fixture(autouse=True)
def two_cards(tmp_path, monkeypatch):
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\necho GPU-a\necho GPU-b\n")
    program.chmod(0o755)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(gpus.metadata, "version", lambda _: "2.13.0")


@pytest.mark.parametrize(
    ("device", "visible", "cards"),
    [
        ("auto", None, ["GPU-a", "GPU-b"]),
        ("cpu", None, []),
        ("cuda:1", None, ["GPU-b"]),
        ("auto", "", []),
        ("auto", "-1", []),
        ("auto", "1", ["1"]),
        ("auto", "0,7,1", ["0"]),
        ("cuda:0", "1, 0", ["1"]),
        ("cuda", "GPU-b", ["GPU-b"]),
    ],
)
def test_cards_follow_the_device_and_the_environment(monkeypatch, device, visible, cards):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert gpus.cards_for(device) == cards


def test_a_cpu_build_of_torch_has_no_cards(monkeypatch):
    monkeypatch.setattr(gpus.metadata, "version", lambda _: "2.13.0+cpu")
    assert gpus.cards_for("auto") == []


def test_a_missing_card_is_refused():
    gpus.require_card("cuda:1")
    with pytest.raises(InputError, match=r"cuda:2 was asked for.* 2 CUDA devices"):
        gpus.require_card("cuda:2")


def test_jobs_spread_over_the_cards_before_sharing_one(tmp_path):
    seen = []
    for _ in range(4):
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        gpus.confine("auto", jobs_per_card=2, folder=str(tmp_path / "locks"))
        seen.append(os.environ["CUDA_VISIBLE_DEVICES"])
    assert seen == ["GPU-a", "GPU-b", "GPU-a", "GPU-b"]


def test_the_scheduler_starts_no_more_jobs_than_the_cards_have_places():
    totals = {"mem_mb": 123}  # the user's own limit
    workflow = SimpleNamespace(
        nodes=None,
        cores=1,
        resource_settings=SimpleNamespace(cores=1),
        global_resources=totals,
        register_resource=totals.__setitem__,
    )
    session.fit_to_machine(workflow, SimpleNamespace(device="auto", jobs_per_gpu=3))
    assert totals == {"_cores": 1, "gpu": 6, "mem_mb": 123}
