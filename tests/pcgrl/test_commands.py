import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import rlkernel
import rlkernel_pcgrl
from tests.support import invoke
from tools.pcgrl import plain

QUICK = ["--timesteps", "256", "trainer.episodes=4", "env.max_steps=30"]


def generated(run, *flags):
    out = ["--out", "out/levels.jsonl", "--force"]
    assert invoke("pcgrl", "generate", run.path, *flags, *out).exit_code == 0
    return [json.loads(line) for line in Path("out/levels.jsonl").read_text().splitlines()]


def test_generated_levels_are_distinct_and_meet_every_goal_by_the_plain_rules(zelda_run):
    levels = generated(zelda_run, "-n", 50)
    assert len({str(level["map"]) for level in levels}) == 50
    for level in levels:
        stats = plain.zelda(level["map"])
        assert stats == level["stats"]
        assert plain.zelda_score(stats) == stats["path-length"] >= 16


def test_raw_levels_are_the_first_attempts_and_follow_the_seed(zelda_run):
    raw = generated(zelda_run, "-n", 300, "--raw")
    good = [level for level in raw if level["meets_every_goal"]]
    assert 20 < len(good) < len(raw) == 300
    assert generated(zelda_run, "-n", 20) == good[:20]
    assert (
        generated(zelda_run, "-n", 5, "--raw")
        == raw[:5]
        != generated(zelda_run, "-n", 5, "--raw", "--seed", 1)
    )


@pytest.mark.slow
def test_generate_says_how_many_it_could_find():
    impossible = ["env.width=4", "env.height=3", "stop.updates=0", "trainer.episodes=4"]
    rlkernel.run("pcgrl/zelda", impossible, out="none")
    result = invoke("pcgrl", "generate", "none", "--out", "levels.png")
    assert (result.exit_code, Path("levels.png").exists()) == (1, False)
    assert "found 0 of 24" in result.stderr
    few = [*impossible, "env.width=3", "env.game.ranges={path-length: [-99, null]}"]
    rlkernel.run("pcgrl/binary", few, out="few")
    result = invoke("pcgrl", "generate", "few", "-n", 1000, "--out", "levels.txt")
    assert int(re.search(r"found only (\d+) of 1000", result.stderr)[1]) == len(
        list(rlkernel_pcgrl.check("levels.txt", "binary"))
    )


def test_the_contact_sheet_draws_each_tile_differently(zelda_run):
    assert invoke("pcgrl", "generate", zelda_run.path, "-n", 6, "--out", "a.PNG").exit_code == 0
    assert Image.open("a.PNG").width > 13 * 24
    env = rlkernel_pcgrl.LevelEnv(width=8, height=3, render_mode="rgb_array")
    env.reset(options={"map": np.arange(8)})
    tiles = np.split(env.render()[24:48, 24:-24].astype(int), 8, axis=1)
    assert min((a != b).any(-1).mean() for i, a in enumerate(tiles) for b in tiles[:i]) > 0.2


@pytest.mark.parametrize(("out", "message"), [("a.bmp", "must end in"), ("a.xsb", "only sokoban")])
def test_a_format_that_cannot_be_written_is_refused(zelda_run, out, message):
    result = invoke("pcgrl", "generate", zelda_run.path, "--out", out)
    assert (result.exit_code, message in result.stderr, Path(out).exists()) == (2, True, False)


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
        0.2,
    )
    assert config["rewards"]["level_quality"]["preset"] is None
    assert (metrics["steps"].value[0], metrics["learning_rate"].value[0]) == (32, 0.002)
    assert {3, 6} <= {event["step"] for event in run.events() if event["event"] == "checkpoint"}
    ends = metrics["episodes/count"].value.sum()
    assert metrics["rewards/unsolvable"].value.sum() * 32 == pytest.approx(-7 * ends)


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
