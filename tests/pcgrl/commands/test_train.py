"""The command ``pcgrl train``, and the recipes."""

import re
from pathlib import Path

import pytest
import torch

import rlkernel
from tests.support import invoke

QUICK = ["--timesteps", "256", "trainer.episodes=4", "env.max_steps=30"]


def train(*flags, name="test"):
    result = invoke("pcgrl", "train", *QUICK, "--experiment-name", name, *flags)
    assert result.exit_code == 0, result.output
    return result, rlkernel.RunDirectory(f"runs/{name}")


@pytest.mark.slow
def test_train_defaults_to_narrow_zelda_with_ppo_and_the_tuned_weights():
    result, run = train("--evaluate", "--deterministic", "--sokoban-penalty", 3)
    config = run.config()
    assert (config["env"]["game"]["use"], config["env"]["representation"]) == ("zelda", "narrow")
    assert config["trainer"]["algorithm"] == "ppo"
    assert config["rewards"]["level_quality"]["preset"] == "solvability"
    assert re.search(r"mean reward \S+ ± \S+, mean length \S+ ± \S+", result.stdout)
    assert "--sokoban-penalty does not apply to zelda" in result.stderr
    assert run.record()["summary"]["steps"] == 256


@pytest.mark.slow
def test_each_flag_reaches_the_run():
    flags = (
        "--game Sokoban-Turtle --algorithm A2C --n-steps 16 --n-envs 2 --lr 0.002 --batch-size 8"
    )
    flags += (
        " --seed 3 --device cpu --checkpoint-freq 96 --no-solvability-tuning --sokoban-penalty 7"
    )
    result, run = train(*flags.split(), "--no-gpu-monitoring")
    metrics, config = run.metrics(), run.config()
    assert "--batch-size does not apply to A2C" in result.stderr
    assert (config["seed"], config["env"]["representation"], config["env"]["change_fraction"]) == (
        3,
        "turtle",
        0.6,
    )
    assert config["rewards"]["level_quality"]["preset"] is None
    assert (metrics["steps"].value[0], metrics["learning_rate"].value[0]) == (32, 0.002)
    assert {3, 6} <= {event["step"] for event in run.events() if event["event"] == "checkpoint"}
    ends = metrics["episodes/count"].value.sum()
    assert metrics["rewards/unsolvable"].value.sum() * 32 == pytest.approx(-7 * ends)


@pytest.mark.slow
def test_with_no_other_flag_a_turtle_learns_to_win():
    flags = "--game sokoban --representation turtle --experiment-name a trainer.episodes=40"
    assert invoke("pcgrl", "train", *flags.split()).exit_code == 0
    rows = {(row.system, row.measure): row for row in rlkernel.RunDirectory("runs/a").results()}
    assert rows["untrained", "wins"].high < 0.4 < rows["trained", "wins"].low


@pytest.mark.parametrize("flags", [[""], ["artifacts/model.zip", "--representation", "wide"]])
def test_training_goes_on_from_a_run_or_a_zip(zelda_run, flags):
    _, run = train("--load-model", zelda_run.path / flags[0], *flags[1:])
    with rlkernel.load(zelda_run) as first, rlkernel.load(run, checkpoint=0) as second:
        torch.testing.assert_close(
            first.model.policy.state_dict(), second.model.policy.state_dict()
        )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--game zelda-wide --representation narrow", "contradicts"),
        ("--experiment-name ../up", "one folder under runs/"),
        ("--algorithm dqn", "is not one of"),
        ("--game binary --load-model {run}", "do not fit this policy"),
        ("--load-model {run}/run.json", "is not a model.zip"),
    ],
)
def test_flags_that_cannot_work_are_refused(zelda_run, flags, message):
    result = invoke("pcgrl", "train", *(flag.format(run=zelda_run.path) for flag in flags.split()))
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.slow
def test_every_recipe_is_listed_and_prints_a_config_that_stands():
    recipes = [each.name for each in rlkernel.plugins() if each.name.startswith("pcgrl/")]
    assert "pcgrl/zelda" in recipes
    for recipe in recipes:
        Path("c.yaml").write_text(text := rlkernel.config(recipe), "utf-8")
        assert rlkernel.config("c.yaml") == text
    assert "did you mean 'pcgrl/zelda'" in invoke("run", "pcgrl/zleda").stderr
