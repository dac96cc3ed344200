"""Components that behave, until a plan says otherwise."""

from pathlib import Path

import attrs
import numpy as np
import torch

import rlkernel
from benchmarks.faults.jobs import FAULTY_UPDATE

PLAN = {}
"""``term`` spoils a score, and ``step`` is given the run, both at ``FAULTY_UPDATE``."""


def _spoilt(run, score):
    return PLAN["term"](score) if "term" in PLAN and run.step == FAULTY_UPDATE else score


@attrs.define
class Reward:
    @rlkernel.hookimpl
    def compute_reward(self, run, batch):
        return np.asarray(_spoilt(run, torch.zeros(batch.shape[0])))


@attrs.define
class Loss:
    @rlkernel.hookimpl
    def compute_loss(self, run):
        return _spoilt(run, torch.zeros(()))


@attrs.define
class Meddler:
    notes: Path
    """Stands for any file that a config names."""

    @rlkernel.hookimpl
    def on_step(self, run):
        if "step" in PLAN and run.step == FAULTY_UPDATE:
            PLAN["step"](run)
