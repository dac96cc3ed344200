"""The actors of ``sb3/policies.py`` and of Stable-Baselines3, as functions of their weights.

Each takes ``(B, features)`` observations. A test holds it equal to its twin in torch.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np

from rlkernel_pcgrl.arrays import Floats
from rlkernel_pcgrl.policies.stored import Weights

MASKED = 1e4
"""Taken from the logit of an action that is not allowed."""


def cell_logits(weights: Weights, observations: Floats) -> Floats:
    """Return ``CellNetwork``'s ``(B, cells * tiles)`` logits, for a level of any size."""
    own, count = _within(weights, "network"), len(observations)
    split, tiles = -len(own["level.mean"]), len(own["logits.weight"])
    cells = observations[:, :split].reshape(count, -1, len(own["first.mean"]))
    level = _relu(_linear(own, "level", observations[:, split:]))
    hidden = _relu(_linear(own, "first", cells, _linear(own, "level_to_cells", level)[:, None]))
    from_level = _linear(own, "level_to_logits", level)[:, None]
    logits = _linear(own, "logits", _mlp(own, "rest", hidden, _relu), from_level)
    if "level_to_outcomes.weight" in own:
        worth = _linear(own, "level_to_outcomes", level)[..., None]
        ahead = cells[..., -tiles * worth.shape[1] :].reshape(count, -1, worth.shape[1])
        logits += (ahead @ worth).reshape(logits.shape)
    logits -= MASKED * cells[..., :tiles]
    return logits.reshape(count, -1)


def candidate_logits(weights: Weights, observations: Floats, groups: Sequence[int]) -> Floats:
    """Return ``CandidateNetwork``'s ``(B, candidates)`` logits, given how many are of each kind."""
    split, logits = -len(weights["network.level.mean"]), []
    level = _relu(_linear(weights, "network.level", observations[:, split:]))
    candidates = observations[:, :split].reshape(len(observations), sum(groups), -1)
    for index, group in enumerate(np.split(candidates, np.cumsum(groups)[:-1], axis=1)):
        own = _within(weights, f"network.scorers.{index}")
        context = _linear(own, "from_level", level)[:, None]
        hidden = _mlp(own, "rest", _relu(_linear(own, "first", group, context[..., 1:])), _relu)
        logits.append(_linear(own, "logit", hidden, context[..., :1]) - MASKED * group[..., :1])
    return np.concatenate(logits, axis=1)[..., 0]


def mlp_logits(weights: Weights, observations: Floats) -> Floats:
    """Return the logits of SB3's ``ActorCriticPolicy``, with or without a ``SharedBody``."""
    if body := _within(weights, "features_extractor"):
        observations = _mlp(body, "rest", _relu(_linear(body, "first", observations)), _relu)
    hidden = _mlp(weights, "mlp_extractor.policy_net", observations, np.tanh)
    return _linear(weights, "action_net", hidden)


def gaussian(weights: Weights, observations: Floats) -> tuple[Floats, Floats]:
    """Return the mean and the standard deviation of SAC's actions, before they are squashed."""
    hidden = _mlp(weights, "actor.latent_pi", observations, _relu)
    log_std = _linear(weights, "actor.log_std", hidden).clip(-20, 2)  # SB3's limits.
    return _linear(weights, "actor.mu", hidden), np.exp(log_std)


def _within(weights: Weights, module: str) -> Weights:
    prefix = f"{module}."
    return {key.removeprefix(prefix): weights[key] for key in weights if key.startswith(prefix)}


def _linear(weights: Weights, layer: str, inputs: Floats, offset: Floats | float = 0.0) -> Floats:
    weight, bias = weights[f"{layer}.weight"], weights.get(f"{layer}.bias", 0.0)
    if f"{layer}.scale" in weights:  # A StandardisedLinear.
        weight = weight * weights[f"{layer}.scale"]
        bias = bias - weight @ weights[f"{layer}.mean"]
    outputs = inputs @ np.ascontiguousarray(weight.T)
    outputs += bias + offset
    return outputs


def _mlp(weights: Weights, module: str, x: Floats, activate: Callable[[Floats], Floats]) -> Floats:
    for key in weights:
        if re.fullmatch(rf"{module}\.\d+\.weight", key):
            x = activate(_linear(weights, key.removesuffix(".weight"), x))
    return x


def _relu(x: Floats) -> Floats:
    return x.clip(0, np.inf, out=x)  # Three times as fast as ``maximum``.
