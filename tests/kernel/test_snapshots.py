import torch

import rlkernel.torch


def test_tied_weights_are_saved_under_each_name(tmp_path):
    layer = torch.nn.Linear(2, 2)
    weights = torch.nn.Sequential(layer, layer).state_dict()
    rlkernel.torch.save_snapshot(tmp_path, weights, [])
    torch.testing.assert_close(rlkernel.torch.load_snapshot(tmp_path, []), dict(weights))
