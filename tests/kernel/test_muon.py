import torch

from rlkernel.torch import Muon


def test_muon_steps_as_torchs_does_on_a_matrix_and_leaves_a_weight_with_no_gradient():
    start, *gradients = torch.randn(4, 12, 5, generator=torch.Generator().manual_seed(0))
    ours, theirs, idle = (torch.nn.Parameter(start.clone()) for _ in range(3))
    plain = torch.optim.Muon([theirs], 0.1, 0.03, 0.9, adjust_lr_fn="match_rms_adamw")
    optimizers = [Muon([ours, idle], momentum=0.9, weight_decay=0.03), plain]
    for gradient in gradients:
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = 0.1
            optimizer.step()
    assert (ours - theirs).norm() < 0.1 * (theirs - start).norm()
    assert torch.equal(idle, start)
