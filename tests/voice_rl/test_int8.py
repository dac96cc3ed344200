import copy

import torch

from rlkernel_voice_rl.metrics import int8


@torch.no_grad()
def test_a_quantised_model_is_near_its_original_even_beside_a_far_larger_row():
    torch.manual_seed(0)
    original = torch.nn.Sequential(torch.nn.Linear(64, 32), torch.nn.Linear(32, 16, bias=False))
    int8.quantise(quantised := copy.deepcopy(original))
    assert not any(isinstance(each, torch.nn.Linear) for each in quantised.modules())
    x = torch.randn(2, 3, 64) * torch.tensor([0, 1, 1000])[:, None]
    errors = (quantised(x) - original(x)).norm(dim=-1) / original(x).norm(dim=-1)
    assert errors.max() < 0.03
