"""Stable-Baselines3's algorithms, subclassed to train one update at a time within a run.

A new one is a file here, built on ``OnPolicy`` or ``OffPolicy``, and an entry in ``ALGORITHMS``.
A new name also needs its options and their defaults, in ``hyperparameters.py`` and ``tuned.py``.
"""

from typing import Any

from gymnasium import spaces

from rlkernel_pcgrl.sb3.algorithms.a2c import A2C
from rlkernel_pcgrl.sb3.algorithms.base import Algorithm
from rlkernel_pcgrl.sb3.algorithms.discrete_sac import DiscreteSAC
from rlkernel_pcgrl.sb3.algorithms.ppo import PPO
from rlkernel_pcgrl.sb3.algorithms.sac import SAC

ALGORITHMS: dict[str, type[Algorithm]] = {"ppo": PPO, "a2c": A2C, "sac": SAC}


def for_actions(name: str, actions: spaces.Space[Any]) -> type[Algorithm]:
    """Return the class of an algorithm that suits an action space."""
    is_discrete_sac = name == "sac" and isinstance(actions, spaces.Discrete)
    return DiscreteSAC if is_discrete_sac else ALGORITHMS[name]
