"""Keeping a run on another device in step with one on the CPU, so that gradients compare."""

import contextlib

import attrs
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

_DRAWS = {"bernoulli", "exponential", "multinomial", "normal", "uniform"}
_DRAWS |= {"rand", "rand_like", "randint", "randn", "randn_like", "randperm"}


class CpuDraws(TorchDispatchMode):
    """Take every random number from the CPU's generator: a GPU's gives others for the same seed."""

    def __init__(self):
        super().__init__()
        self.multiplied_on = set()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        name, options = operation.overloadpacket.__name__, options or {}
        if name in {"mm", "addmm"}:
            self.multiplied_on.add(arguments[0].device.type)
        if name.rstrip("_") not in _DRAWS:
            return operation(*arguments, **options)
        tensors = [each for each in tree_leaves(arguments) if isinstance(each, torch.Tensor)]
        device = options.get("device") or (tensors[0].device if tensors else torch.device("cpu"))
        if device.type == "meta":
            return operation(*arguments, **options)
        copies = tree_map_only(torch.Tensor, lambda each: each.to("cpu", copy=True), arguments)
        drawn = operation(*copies, **tree_map_only(torch.device, lambda _: "cpu", options))
        return arguments[0].copy_(drawn) if name.endswith("_") else drawn.to(device)


@attrs.frozen
class Trace:
    steps: list[list[torch.Tensor]]
    """For each step of any optimiser, the gradients that it was given."""
    devices: set[str]
    """The kinds of device on which matrices were multiplied."""


@contextlib.contextmanager
def traced(leader=None):
    """Record the gradients of a run in the block.

    Once recorded, they are replaced by the ``leader``'s. Adam would otherwise turn the rounding of
    a gradient near zero into a whole step, and the later gradients would be of other weights.
    """

    def record(optimizer, *_):
        weights = (weight for group in optimizer.param_groups for weight in group["params"])
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        number = len(trace.steps)
        trace.steps.append([gradient.to("cpu", copy=True) for gradient in gradients])
        if leader:
            for gradient, theirs in zip(gradients, leader.steps[number], strict=True):
                gradient.copy_(theirs)

    draws = CpuDraws()
    trace = Trace([], draws.multiplied_on)
    with draws, register_optimizer_step_pre_hook(record):
        yield trace


def worst_error(found, expected):
    """The largest relative error of any weight's gradient in any step. NaN if any is not finite.

    A gradient under a hundredth of its step's whole is measured against that hundredth.
    """
    errors = []
    for ours, theirs in zip(found.steps, expected.steps, strict=True):
        floor = torch.nn.utils.get_total_norm(theirs) / 100 + 1e-12
        errors += [(a - b).norm() / b.norm().max(floor) for a, b in zip(ours, theirs, strict=True)]
    return torch.stack(errors).max().item()
