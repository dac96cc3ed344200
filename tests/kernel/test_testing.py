"""The contract check finds each fault that it says it does."""

import attrs
import numpy as np
import pytest

import rlkernel
from rlkernel.testing import check_component, sample_batch
from rlkernel_distill import TokenBatch
from rlkernel_pcgrl import LevelBatch, PolicyBatch, StepBatch
from rlkernel_voice_rl import AudioBatch


@attrs.define
class Reward:
    fault: str = "none"
    calls: int = attrs.field(init=False, default=0)

    @rlkernel.hookimpl
    def compute_reward(self, batch):
        self.calls += 1
        if self.fault == "writes":
            batch.work[:] = -1
        return {
            "forgets": self.calls,
            "unseeded": np.random.default_rng().random(batch.shape),
            "shape": np.zeros(3),
        }.get(self.fault, np.random.random(batch.shape))


def test_a_sound_component_passes():
    assert check_component(Reward) is None


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        ("forgets", AssertionError, "a resumed run records another .*rewards/it"),
        ("unseeded", AssertionError, "seed its random numbers"),
        ("writes", rlkernel.RunError, r"changed batch\.work"),
        ("shape", rlkernel.RunError, r"returned the shape \(3,\)"),
    ],
)
def test_a_fault_is_named(fault, error, message):
    with pytest.raises(error, match=message):
        check_component(Reward, {"fault": fault})


@pytest.mark.slow
@pytest.mark.parametrize("cls", [LevelBatch, StepBatch, PolicyBatch, TokenBatch, AudioBatch])
def test_a_sample_batch_is_a_real_one_of_the_class_asked_for(cls):
    batch = sample_batch(cls)
    assert type(batch) is cls
    assert batch.shape[0] > 1
