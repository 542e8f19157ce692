import pytest
import torch

from recaudit.ops import jit


@pytest.fixture(params=[{"cpu"}, set()], ids=["kernels", "plain-torch"], scope="module")
def route(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit, "COMPILED_DEVICES", request.param)
        yield


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
