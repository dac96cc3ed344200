"""Calling one reward or loss, and checking what it returns."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlkernel.contract.batch import Batch
from rlkernel.contract.component import Component
from rlkernel.discovery import hooks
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

    They are zero on padding, and for a sample whose score is ``None``.
    """
    returned, shape = hooks.call(term, "compute_reward", run=run, batch=batch), tuple(batch.shape)
    if returned is None:
        raise RunError(f"{term} returned nothing; it must return an array")
    try:
        values = np.asarray(returned, dtype=np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise RunError(f"{term} did not return an array of numbers: {error}") from None
    if values.shape != shape[: values.ndim]:
        raise RunError(f"{term} returned the shape {values.shape} for a batch of shape {shape}")
    if isinstance(returned, list | tuple) and any(each is None for each in returned):
        applies = broadcast_left(np.array([each is not None for each in returned]), shape)
        mask = applies if mask is None else mask & applies
    values = broadcast_left(values, shape)
    if mask is not None:
        values = np.where(mask, values, 0.0)
    if not math.isfinite(values.sum()):
        raise RunError(f"{term} returned a score that is NaN or infinite")
    return values, mask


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
