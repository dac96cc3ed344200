from pathlib import Path

import pytest
import torch

import rlkernel
from rlkernel.testing import repeatable_metrics, tiny_config
from tests import toy
from tests.distill.tiny import events
from tests.gpu.lockstep import traced, worst_error

SAC = {"env.id": "Pendulum-v1", "trainer.algorithm": "sac", "trainer.learning_starts": 8}
ON_POLICY = {"trainer.on_policy": 0.5, "trainer.max_new_tokens": 6, "trainer.cache.enabled": False}
RECOMPUTING = {"trainer.gradient_checkpointing": True, "trainer.modules.ethics.weight": 1}
BFLOAT16 = {"trainer.student_dtype": "bfloat16", "trainer.teacher_dtype": "bfloat16"}
JOBS = {
    "ppo": ("pcgrl", {}),
    "sac": ("gymnasium", SAC | {"trainer.gradient_steps": 2, "trainer.episodes": 2}),
    "distill": ("distill", {}),
    "distill-on-policy": ("distill", ON_POLICY),
    "distill-recomputing": ("distill", RECOMPUTING),
    "grpo": ("reward", {"trainer.kl_weight": 0.1, "trainer.steps_per_batch": 2}),
    "dpo": ("preferences", {}),
    "voice": ("voice", {}),
    "enhance": ("enhance", {}),
}
ROUNDING = 2e-3
each_job = pytest.mark.parametrize(("job", "changes"), JOBS.values(), ids=JOBS)


def train(job, device, out, changes):
    """A run with inputs of its own, so that no teacher's cache is shared between devices."""
    config = tiny_config(job, f"{out}-inputs")
    return rlkernel.run(config, {"device": device} | changes, out=out, quiet=True)


def trace(job, device, changes, leader=None):
    out = "follower" if leader else "leader"
    config = tiny_config(job, f"{out}-inputs")
    with traced(leader) as recorded:
        run = rlkernel.run(config, {"device": device} | changes, out=out, quiet=True)
    assert not events(run, "plain_path")
    assert any(gradient.any() for step in recorded.steps for gradient in step)
    return recorded


def stopped_halfway(job, device, changes):
    stop = {"observers.ask": {"use": toy.use("Ask"), "action": "stop", "at": 2}}
    run = train(job, device, "halves", changes | stop)
    assert run.status() == "stopped"
    return run


@each_job
def test_every_gradient_is_the_cpus(device, job, changes):
    expected = trace(job, "cpu", changes)
    found = trace(job, device, changes, expected)
    assert worst_error(found, expected) < ROUNDING
    if job != "enhance":  # Its small networks stay on the CPU, whatever the device.
        assert torch.device(device).type in found.devices


def test_gradients_in_bfloat16_are_near_those_in_float32(device):
    expected = trace("distill", "cpu", RECOMPUTING)
    found = trace("distill", device, RECOMPUTING | BFLOAT16, expected)
    assert ROUNDING < worst_error(found, expected) < 0.25


def test_the_comparison_notices_a_backward_pass_that_is_2_percent_out(device, monkeypatch):
    def wrong(inputs, **options):
        outputs = silu(inputs, **options)
        if outputs.requires_grad:
            outputs.register_hook(lambda gradient: 1.02 * gradient)
        return outputs

    silu, plain = torch.nn.functional.silu, {"trainer.fast": False, "stop.updates": 1}
    expected = trace("distill", "cpu", plain)
    monkeypatch.setattr(torch.nn.functional, "silu", wrong)
    assert worst_error(trace("distill", device, plain, expected), expected) > ROUNDING


@each_job
@pytest.mark.usefixtures("deterministic")
def test_a_resumed_run_records_what_one_left_alone_does(device, job, changes):
    """Here the device draws its own random numbers, so its generator has to be restored."""
    if job == "distill":
        changes = changes | {"trainer.lora.dropout": 0.3}
    expected = repeatable_metrics(train(job, device, "whole", changes))
    halves = stopped_halfway(job, device, changes)
    torch.manual_seed(1234)
    found = repeatable_metrics(rlkernel.resume(halves, trust=True, quiet=True))
    assert found.keys() == expected.keys()
    for name, (steps, values) in expected.items():
        near = pytest.approx(values, rel=ROUNDING, abs=1e-5, nan_ok=True)
        assert found[name] == (steps, near), name


@pytest.mark.parametrize("job", ["pcgrl", "distill", "voice", "enhance"])
def test_a_run_begun_on_the_device_is_finished_on_the_cpu(device, job):
    run = rlkernel.resume(stopped_halfway(job, device, {}), ["device=cpu"], trust=True, quiet=True)
    assert (run.status(), run.record()["summary"]["updates"]) == ("finished", 4)
    assert any(Path(run, "artifacts").iterdir())
