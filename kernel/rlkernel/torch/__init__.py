"""What trainers share about torch. ``import rlkernel`` never loads this package."""

from rlkernel.torch.devices import choose_device, choose_precision, threads
from rlkernel.torch.muon import Muon
from rlkernel.torch.policy_gradient import clipped_surrogate, group_advantages, kl_estimate
from rlkernel.torch.snapshots import load_snapshot, save_snapshot
from rlkernel.torch.stepping import ScheduledOptimizer, decay, pool_gradients, step

__all__ = [
    "Muon",
    "ScheduledOptimizer",
    "choose_device",
    "choose_precision",
    "clipped_surrogate",
    "decay",
    "group_advantages",
    "kl_estimate",
    "load_snapshot",
    "pool_gradients",
    "save_snapshot",
    "step",
    "threads",
]
