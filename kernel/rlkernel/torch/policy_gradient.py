"""The tensor functions that policy-gradient methods share."""

import torch


def group_advantages(rewards: torch.Tensor, epsilon: float = 1e-4) -> torch.Tensor:
    """Standardise ``(groups, samples)`` rewards in each group, as in GRPO (Shao et al., 2024).

    A NaN reward is left out, and its advantage is 0. So are those of a group that ties.
    """
    centred = (rewards - rewards.nanmean(1, keepdim=True)).nan_to_num()
    freedom = (rewards.isfinite().sum(1, keepdim=True) - 1).clamp(min=1)
    deviation = (centred.square().sum(1, keepdim=True) / freedom).sqrt()
    return torch.where(deviation > 1e-9, centred / (deviation + epsilon), 0)


def clipped_surrogate(
    log_ratios: torch.Tensor, advantages: torch.Tensor, clip_range: float
) -> torch.Tensor:
    """PPO's clipped policy loss for each action (Schulman et al., 2017, equation 7)."""
    ratios = log_ratios.exp()
    clipped = ratios.clamp(1 - clip_range, 1 + clip_range)
    return -torch.minimum(ratios * advantages, clipped * advantages)


def kl_estimate(log_probs: torch.Tensor, reference_log_probs: torch.Tensor) -> torch.Tensor:
    """KL(policy ‖ reference) from the policy's own samples: Schulman's k3 estimator."""
    log_ratios = reference_log_probs - log_probs
    return log_ratios.exp() - log_ratios - 1
