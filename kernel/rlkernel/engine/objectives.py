"""Calling one reward or loss, and checking what it returns."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlkernel.console.display import progress
from rlkernel.contract.batch import Batch
from rlkernel.contract.component import Component
from rlkernel.discovery import hooks
from rlkernel.discovery.functions import function_of
from rlkernel.engine import waiting
from rlkernel.errors import RunError


def broadcast_left(array: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Broadcast from the left: ``(B,)`` becomes ``(B, frames)``."""
    if array.shape == shape:
        return array
    return np.broadcast_to(array.reshape(array.shape + (1,) * (len(shape) - array.ndim)), shape)


def scores(
    term: Component[Any], run: object, batch: Batch, mask: NDArray[np.bool_] | None
) -> tuple[NDArray[np.float64], NDArray[np.bool_] | None]:
    """A reward's scores at the batch's shape, and where they count if not everywhere.

    They are zero on padding, and for a sample whose score is ``None``. TRL takes NaN to mean the
    same, so a function written for it may say that. From any other, NaN is a bug.
    """
    returned, shape = _compute_reward(term, run, batch), tuple(batch.shape)
    if returned is None:
        raise RunError(f"{term} returned nothing; it must return an array")
    try:
        values = np.asarray(_without_tensors(returned), dtype=np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise RunError(f"{term} did not return an array of numbers: {error}") from None
    if values.shape != shape[: values.ndim]:
        raise RunError(f"{term} returned the shape {values.shape} for a batch of shape {shape}")
    applies = None
    if (function := function_of(term.instance)) and function.takes_arguments_of(type(batch)):
        applies = ~np.isnan(values)
    elif isinstance(returned, list | tuple):
        applies = np.array([each is not None for each in returned], bool)
    if applies is not None and not applies.all():
        applies = broadcast_left(applies, shape)
        mask = applies if mask is None else mask & applies
    values = broadcast_left(values, shape)
    if mask is not None:
        values = np.where(mask, values, 0.0)
    if not math.isfinite(values.sum()):
        raise RunError(f"{term} returned a score that is NaN or infinite")
    return values, mask


def _compute_reward(term: Component[Any], run: object, batch: Batch) -> Any:
    hook = hooks.register(term).compute_reward
    with term.blamed("compute_reward"), progress(f"Scoring with {term}"):
        try:
            return waiting.call(lambda: hook(run=run, batch=batch), term.timeout)
        except waiting.TimedOut:
            raise RunError(f"{term} took over its timeout of {term.timeout:g} seconds") from None


def _without_tensors(scores: Any) -> Any:
    """NumPy reads no tensor that is in bfloat16, is on a GPU or has a gradient."""
    if isinstance(scores, list | tuple):
        return [_without_tensors(each) for each in scores]
    return scores.detach().cpu().double().numpy() if hasattr(scores, "detach") else scores


def loss(term: Component[Any], run: object, batch: Batch) -> tuple[Any, float]:
    """A loss as the scalar tensor that it returned, and as a number."""
    tensor = hooks.call(term, "compute_loss", run=run, batch=batch)
    shape = getattr(tensor, "shape", None)
    if shape is None or tuple(shape):
        got = type(tensor).__name__ if shape is None else f"the shape {tuple(shape)}"
        raise RunError(f"{term} returned {got}; compute_loss must return a scalar tensor")
    value = float(tensor.item())
    if not math.isfinite(value):
        raise RunError(f"{term} returned {value}")
    return tensor, value
