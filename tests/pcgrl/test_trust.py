"""A run that someone sent runs none of its code unless the user trusts it."""

import shutil
from pathlib import Path

import gymnasium
import pytest
import torch
import yaml

import rlkernel
import rlkernel_pcgrl
from rlkernel.testing import tiny_config
from tests.support import ROOT, invoke

MARK = "open('ran', 'w').close()\n"
GAME = MARK + "import rlkernel_pcgrl\nclass Mine(rlkernel_pcgrl.Game): pass\n"
DECLARED = """
size: 5x5
tiles: {floor: {symbol: ".", probability: 1}, wall: {symbol: "#", passable: false}}
goals: {rows: {function: "game.py:rows", want: 5}}
"""


@pytest.fixture(scope="module")
def cartpole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cartpole")
    return rlkernel.run(tiny_config("gymnasium", folder), out=folder / "run", quiet=True)


def send(run, **env):
    shutil.copytree(run, "sent")
    Path("sent/game.py").write_text(GAME)
    Path("sent/game.yaml").write_text(DECLARED)
    config = run.config()
    config["env"] |= env
    Path("sent/config.yaml").write_text(yaml.safe_dump(config))


def parameters(run, checkpoint):
    with rlkernel.load(run, checkpoint=checkpoint) as trainer:
        return torch.nn.utils.parameters_to_vector(trainer.model.policy.parameters())


@pytest.mark.parametrize("command", [["evaluate"], ["resume", "stop.updates=9"]])
@pytest.mark.parametrize(
    "env",
    [
        {"id": "pcgrl/zelda-wide-v0", "kwargs": {"game": "sent/game.py"}},
        {"id": "pcgrl/zelda-wide-v0", "kwargs": {"game": "sent/game.yaml"}},
        {"id": "pcgrl/zelda-wide-v0", "kwargs": {"game": "sent/game.py"}, "subprocesses": True},
        {"id": "pcgrl/zelda-wide-v0", "kwargs": {"game": "game:Mine"}},
        {"id": "game:CartPole-v1"},
        {"id": "Strange-v0", "kwargs": {"mode": 1}},
        {"kwargs": {"render_mode": ["a path"]}},
        {"wrappers": ["game:Mine"]},
        {"wrappers": [{"name": "RecordVideo", "kwargs": {"video_folder": "ran"}}]},
    ],
)
def test_no_env_of_a_sent_run_runs_code_without_trust(cartpole, env, command, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Strange-v0", lambda mode: Path("ran").touch())
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    send(cartpole, **env)
    monkeypatch.syspath_prepend(Path("sent").absolute())
    result = invoke(command[0], "sent", *command[1:])
    assert result.exit_code == 2
    assert "--trust" in result.stderr
    assert not Path("ran").exists()
    assert rlkernel.RunDirectory("sent").status() == "finished"


def test_numbers_for_gymnasiums_own_code_need_no_trust(cartpole):
    limit = {"name": "TimeLimit", "kwargs": {"max_episode_steps": 3}}
    send(cartpole, kwargs={"sutton_barto_reward": False}, wrappers=[limit])
    assert rlkernel.evaluate("sent")[0].value == 3


def test_the_users_own_code_needs_no_trust_while_a_run_is_open(cartpole):
    with rlkernel.load(cartpole):
        assert rlkernel_pcgrl.LevelEnv(game=ROOT / "examples/games/heist.py").reset()


@pytest.mark.parametrize("deleted", [False, True])
def test_initial_weights_are_read_without_running_the_runs_code(cartpole, deleted):
    send(cartpole, id="pcgrl/zelda-wide-v0", kwargs={"game": "sent/game.py"})
    if deleted:
        shutil.rmtree("sent/checkpoints")
    changes = {"trainer.initial_weights": "sent", "stop.updates": 0, "seed": 1}
    run = rlkernel.run(tiny_config("gymnasium", "."), changes, quiet=True)
    assert not Path("ran").exists()
    assert torch.equal(parameters(run, 0), parameters(cartpole, "best"))


def test_a_run_without_checkpoints_points_to_initial_weights(cartpole):
    send(cartpole)
    shutil.rmtree("sent/checkpoints")
    with pytest.raises(rlkernel.InputError, match=r"trainer\.initial_weights=sent$"):
        rlkernel.resume("sent", ["stop.updates=2"])
