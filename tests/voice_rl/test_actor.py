import numpy as np
import pytest
import torch

from rlkernel_voice_rl import Choice
from rlkernel_voice_rl.rl.actor import Actor


def choice_of(states, mean):
    return Choice(*(np.float32(each) for each in (states, mean, np.full_like(mean, 0.5))))


@pytest.mark.parametrize("principal", [False, True])
@pytest.mark.parametrize("variety", [0, 1])
def test_an_actor_starts_as_the_reference_and_exports_what_it_does(principal, variety):
    rng = np.random.default_rng(0)
    choice = choice_of(3 + variety * rng.normal(size=(50, 6)), variety * rng.normal(size=(50, 12)))
    actor = Actor(6, 12, 8, principal=principal)
    actor.calibrate([choice])
    assert np.array_equal(actor.act(choice), choice.mean)
    for weights in actor.parameters():
        torch.nn.init.normal_(weights)
    shift = actor.shift()
    shifted = choice.mean + choice.states @ shift.weight.T + shift.bias
    assert np.isfinite(shifted).all()
    np.testing.assert_allclose(actor.act(choice), shifted, atol=1e-3)


def test_principal_components_learn_sooner_from_states_that_are_nearly_alike():
    rng = np.random.default_rng(0)
    kinds = rng.normal(size=(200, 1))
    choice = choice_of(1 + 0.03 * kinds * rng.normal(size=32), rng.normal(size=(200, 2)))
    wanted = torch.from_numpy(np.float32(choice.mean + 0.2 * kinds))

    def error(principal):
        torch.manual_seed(0)
        actor = Actor(32, 2, 4, principal=principal)
        actor.calibrate([choice])
        adam = torch.optim.Adam(actor.parameters(), 0.02)
        for _ in range(30):
            adam.zero_grad()
            (loss := (actor(choice) - wanted).square().mean()).backward()
            adam.step()
        return loss.item()

    assert error(principal=True) < error(principal=False) / 10
