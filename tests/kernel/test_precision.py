import pytest
import torch

from rlkernel.torch import choose_precision


@pytest.mark.parametrize(
    ("features", "expected"),
    [({"avx2": True, "avx512_bf16": False}, torch.float32), ({"amx_bf16": True}, torch.bfloat16)],
)
def test_auto_is_bfloat16_only_on_a_cpu_that_has_it(monkeypatch, features, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    assert choose_precision("auto", "cpu") == expected


def test_a_named_precision_is_taken_as_it_is():
    assert choose_precision("float16", "cpu") == torch.float16
