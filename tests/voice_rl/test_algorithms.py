"""The RL algorithms optimise what validation scores: the mean reward less the weighted losses."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.distributions import Normal

import rlkernel
from rlkernel_voice_rl import Choice, Rollout
from rlkernel_voice_rl.rl.policy_gradient import (
    GRPO,
    ActorCritic,
    PolicyGradient,
    PolicyGradientOptions,
)
from rlkernel_voice_rl.rl.policy_kl import PolicyKL
from tests.voice_rl import spies

ALGORITHMS = ["actor_critic", "grpo"]
UPDATES = 200


def agent_of(algorithm, **members):
    torch.manual_seed(0)
    algorithm = rlkernel.resolve("algorithms", algorithm)
    options = PolicyGradientOptions(algorithm=algorithm, pairs=16, learning_rate=0.04)
    run = {"record": lambda *_: None, "gather": lambda own: [own], "step": 1, "ranks": 1}
    return PolicyGradient(options, SimpleNamespace(**run | members), (1, 2))


def standard_normal(steps):
    zeros = np.zeros((steps, 2), np.float32)
    return Choice(zeros[:, :1], zeros, zeros + 1)


def learnt_mean(algorithm, steps, score, kl_weight):
    """The policy's mean after training from a standard normal, in two dimensions."""
    agent = agent_of(algorithm, loss=lambda batch, _: kl_weight * PolicyKL().compute_loss(batch))
    choice, rng = standard_normal(steps), np.random.default_rng(0)
    for update in range(UPDATES):
        agent.update([(choice, score)], rng, update / UPDATES)
    return agent.actor.act(choice)[0]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    ("steps", "whole_clip", "slope", "kl_weight"),
    [(1, True, 0.01, 0.01), (1, True, 50, 25), (8, False, 0.01, 0.02), (8, True, 0.01, 0.01)],
)
def test_the_policy_ends_where_the_reward_less_the_weighted_kl_peaks(
    algorithm, steps, whole_clip, slope, kl_weight
):
    def score(actions):
        rewards = slope * actions[..., 0]
        return rewards.mean(1, keepdims=True).repeat(steps, 1) if whole_clip else rewards

    # slope · m - weight · m² / 2 peaks at m = slope / weight.
    mean = learnt_mean(algorithm, steps, score, kl_weight)
    assert mean == pytest.approx([slope / kl_weight, 0], abs=0.2)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.slow
def test_a_larger_kl_weight_holds_the_enhancer_nearer_its_warm_start(enhancing, algorithm):
    def distance(weight):
        overrides = {
            "rewards": None,
            "rewards.treble": {"use": spies.use("Treble"), "weight": 0.001},
            "losses.policy_kl.weight": weight,
            "trainer.algorithm.use": algorithm,
            "trainer.warm_start_updates": 0,
            "trainer.learning_rate": 0.05,
            "stop.updates": 20,
            "validate.every_updates": 20,
        }
        run = rlkernel.run("voice/enhance", [enhancing, overrides], out=f"run{weight}", quiet=True)
        return run.metrics()["validation/losses/policy_kl"].value[-1]

    assert distance(0.001) < distance(1e-7) / 10


def test_the_critic_does_not_bias_the_gradient_of_a_single_pair():
    torch.manual_seed(0)
    loss, mean = ActorCritic().make_loss(1, 2), torch.zeros(1, 2, requires_grad=True)
    torch.nn.init.constant_(loss.critic[1].bias, 0.8)
    for noise in torch.randn(2000, 1, 1, 2):
        actions = torch.cat([noise, -noise])
        loss(Rollout(torch.zeros(1, 1), Normal(mean, 1), actions, 3 * actions[..., 0])).backward()
    assert (-mean.grad[0] / 2000).tolist() == pytest.approx([3, 0], abs=0.3)


def test_grpo_takes_the_policy_gradient_as_it_is_plainly_written():
    mean, std = torch.randn(7, 3, requires_grad=True), torch.rand(7, 3) + 0.5
    policy, rewards = Normal(mean, std), torch.randn(2, 7)
    actions = policy.sample((2,))
    loss = GRPO(window=1).make_loss(1, 3)(Rollout(torch.zeros(7, 1), policy, actions, rewards))
    centred = rewards - rewards.mean(0)
    plain = -(centred * policy.log_prob(actions).sum(-1)).mean()
    torch.testing.assert_close(*(torch.autograd.grad(each, mean) for each in (loss, plain)))


def test_every_rank_takes_the_scale_that_rank_0_checkpoints():
    agent = agent_of("actor_critic", gather=lambda own: [torch.tensor(7.0), own], loss=lambda *_: 0)
    agent.update(
        [(standard_normal(1), lambda actions: actions[..., 0])], np.random.default_rng(0), 0
    )
    assert agent.loss.mean_square == 7
