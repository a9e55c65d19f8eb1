import pytest
import torch

from lib.errors import BadInput
from lib.feedback.devices import check_device


@pytest.mark.parametrize("name", ["meta", "cuda:99", "xpu:99", "hpu", "xla"])
def test_a_device_that_gives_no_result_is_refused_in_one_line(name):
    with pytest.raises(BadInput, match=rf"\Adevice {name} is not available.{{,200}}\Z"):
        check_device(name)


def test_a_card_is_judged_by_a_result_and_not_by_being_listed(monkeypatch):
    def too_old(*_):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")

    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", lambda size, device, ones=torch.ones: ones(size))
    assert check_device("cuda") == "cuda"
    monkeypatch.setattr(torch.Tensor, "__add__", too_old)
    with pytest.raises(BadInput, match=r"no kernel image is available\Z"):
        check_device("cuda")
