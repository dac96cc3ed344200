"""Credit assignment: which rewards each action answers for."""

import torch

from rlkernel_voice_rl.rl.algorithm import Rollout


def credited_advantages(rollout: Rollout, window: int) -> torch.Tensor:
    """``(group, steps)``: for each action, the sum of the advantages of the steps that it affects.

    Those are the ``window`` steps around it. A reward for the whole clip is repeated at every step,
    and each action affects all of those. The sums stay in the rewards' units, so the policy
    gradient is that of the mean reward, against which validation weighs the losses.
    """
    rewards, advantages = rollout.rewards, rollout.advantages
    if torch.allclose(rewards, rewards[:, :1], rtol=1e-6, atol=0):
        return advantages * rewards.shape[1]
    kernel = advantages.new_ones(1, 1, window)
    return torch.nn.functional.conv1d(advantages[:, None], kernel, padding="same")[:, 0]
