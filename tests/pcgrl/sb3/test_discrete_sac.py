"""Discrete SAC, in a run and in a user's own program."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common.logger import Logger

import rlkernel
import rlkernel.torch
from rlkernel_pcgrl.sb3.algorithms import DiscreteSAC

pytestmark = pytest.mark.slow


class Detour(gymnasium.Env):
    """Action 0 ends an episode with 0.2. Action 1 pays nothing, and leads to where 2 pays 1."""

    observation_space = spaces.Box(0, 1, (2,))
    action_space = spaces.Discrete(3)
    STATES = np.eye(2, dtype=np.float32)

    def reset(self, *, seed=None, options=None):
        self.state = 0
        return self.STATES[0], {}

    def step(self, action):
        reward = [[0.2, 0, 0], [0, 0, 1]][self.state][action]
        self.state = int((self.state, action) == (0, 1))
        return self.STATES[self.state], reward, not self.state, False, {}


def learned(**options):
    model = DiscreteSAC("MlpPolicy", Detour(), 3e-3, seed=0, tau=0.1, batch_size=32, **options)
    model.set_logger(Logger(None, []))
    with rlkernel.torch.threads(1):
        return model.learn(600)


def distribution(model):
    with torch.no_grad():
        return model.policy.get_distribution(torch.tensor(Detour.STATES)).distribution


@pytest.mark.parametrize(("gamma", "first"), [(0.9, 1), (0.05, 0)])
def test_it_waits_for_a_reward_as_far_as_gamma_says(gamma, first):
    model = learned(gamma=gamma, target_entropy=0.5)
    assert model.predict(Detour.STATES, deterministic=True)[0].tolist() == [first, 2]


def test_the_temperature_holds_the_entropy_at_its_target():
    assert distribution(learned(target_entropy=0.9)).entropy().mean() == pytest.approx(
        0.9, abs=0.15
    )


def test_a_saved_model_opens_whole_and_learns_on():
    model = learned()
    model.save("model.zip")
    opened = DiscreteSAC.load("model.zip", Detour())
    torch.testing.assert_close(opened.get_parameters()["policy"], model.get_parameters()["policy"])
    assert opened.log_ent_coef == model.log_ent_coef
    opened.set_logger(Logger(None, []))
    opened.learn(110)
    assert opened.log_ent_coef != model.log_ent_coef
    assert not torch.equal(distribution(opened).probs, distribution(model).probs)


def test_it_learns_to_edit_levels_and_never_takes_a_masked_action():
    small = {"env.game": "binary", "env.width": 5, "env.height": 5, "env.until": "goals"}
    sac = {"trainer.algorithm": "sac", "trainer.episodes": 50, "stop.updates": 60}
    run = rlkernel.run("pcgrl/binary", small | sac, quiet=True)
    rows = {(row.system, row.measure): row for row in run.results()}
    assert rows["untrained", "playable"].high < rows["trained", "playable"].low
    with rlkernel.load(run) as trainer:
        episodes = trainer.task.sample(500)
        assert episodes.step(trainer.policy_fn()(episodes.observe())).changed.all()
