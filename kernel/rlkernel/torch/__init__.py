"""What trainers share about torch. ``import rlkernel`` never loads this package."""

from rlkernel.torch.devices import choose_device, choose_precision, threads
from rlkernel.torch.stepping import pool_gradients, step

__all__ = ["choose_device", "choose_precision", "pool_gradients", "step", "threads"]
