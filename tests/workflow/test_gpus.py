"""With a stand-in for `nvidia-smi` that lists two cards."""

import os
from types import SimpleNamespace

import pytest
import torch

from recaudit.errors import InputError
from recaudit.training import cuda
from recaudit.workflow import gpus
from recaudit.workflow.executors import Site
from recaudit.workflow.snakemake_internals import Engine


@pytest.fixture(autouse=True)
def two_cards(tmp_path, monkeypatch):
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\necho GPU-a\necho GPU-b\n")
    program.chmod(0o755)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(gpus, "_PROBE", "print('null')")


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
def test_cards_follow_the_device_and_the_environment(tmp_path, monkeypatch, device, visible, cards):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert gpus.cards_for(device, tmp_path) == cards


def test_a_card_that_torch_cannot_use_is_left_out_aloud(tmp_path, monkeypatch, capsys):
    probe = (
        "import os; print('null' if os.environ['CUDA_VISIBLE_DEVICES'] == 'GPU-b' else '\"Old.\"')"
    )
    monkeypatch.setattr(gpus, "_PROBE", probe)
    assert gpus.cards_for("auto", tmp_path) == ["GPU-b"]
    assert "GPU GPU-a is not used. Old." in capsys.readouterr().err
    with pytest.raises(InputError, match=r"cuda:0 was asked for.* Old\."):
        gpus.cards_for("cuda:0", tmp_path)
    with pytest.raises(InputError, match=r"cuda:2 was asked for.* 2 CUDA devices"):
        gpus.cards_for("cuda:2", tmp_path)


def test_an_older_card_is_told_which_build_it_needs(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    card = {"is_available": True, "device_count": 1, "get_device_capability": (7, 0)}
    for name, value in (card | {"get_device_name": "Tesla V100"}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, value=value: value)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert "Tesla V100, of compute capability 7.0: install torch's CUDA 12.6" in cuda.obstacle(0)


def test_jobs_spread_over_the_cards_before_sharing_one(tmp_path):
    seen = []
    for _ in range(4):
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        gpus.confine(["GPU-a", "GPU-b"], jobs_per_card=2, folder=str(tmp_path / "locks"))
        seen.append(os.environ["CUDA_VISIBLE_DEVICES"])
    assert seen == ["GPU-a", "GPU-b", "GPU-a", "GPU-b"]


def test_a_card_that_is_never_free_or_never_answers_ends_the_wait(tmp_path, monkeypatch):
    gpus.claim(["GPU-a"], 1, tmp_path)
    monkeypatch.setattr(gpus, "LONGEST_WAIT_HOURS", 1e-5)
    with pytest.raises(TimeoutError, match="held every GPU"):
        gpus.claim(["GPU-a"], 1, tmp_path)
    monkeypatch.setattr(gpus, "_PROBE", "import time; time.sleep(60)")
    monkeypatch.setattr(gpus, "_ANSWER_SECONDS", 0.5)
    with pytest.raises(InputError, match="did not answer"):
        gpus.cards_for("cuda:0", tmp_path)


def test_the_scheduler_starts_no_more_jobs_than_the_cards_have_places():
    totals = {"mem_mb": 123}  # the user's own limit
    workflow = SimpleNamespace(
        nodes=None,
        cores=1,
        resource_settings=SimpleNamespace(cores=1),
        global_resources=totals,
        register_resource=totals.__setitem__,
    )
    Site(Engine(workflow), "auto").fit_to_machine(6)
    assert totals == {"_cores": 1, "gpu": 6, "mem_mb": 123}
