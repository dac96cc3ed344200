"""The command ``pcgrl generate``."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rlkernel
import rlkernel_pcgrl
from tests.support import invoke
from tools.pcgrl import plain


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
