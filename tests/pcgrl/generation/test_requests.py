"""Sizes, targets and sketches. The guide's test has a steered policy that has learned."""

import re
from pathlib import Path

import attrs
import numpy as np
import pytest
from PIL import Image

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl import LevelBatch
from rlkernel_pcgrl.games.zelda import Zelda
from rlkernel_pcgrl.generation.deduplication import NearDuplicateFilter
from tests.support import invoke
from tools.pcgrl import plain

SHORT = {"stop.updates": 1, "trainer.n_envs": 16, "trainer.episodes": 1}
SKETCH = "P???#????\n????#????\n????.????\n????#????\n?B??#???D\n"
DRAWN = set()


@attrs.define
class Watch:
    @rlkernel.hookimpl
    def compute_reward(self, batch: LevelBatch):
        low, high = batch.stats.bounds[:, -1]
        DRAWN.update((batch.levels.shape[1:], *ends) for ends in zip(low, high, strict=True))
        return 0


def test_training_draws_only_the_sizes_and_targets_that_it_is_given():
    target = {"env.targets.path-length.high": 20, "trainer.n_envs": 32, "rewards.watch.use": Watch}
    rlkernel.run(
        "pcgrl/steerable",
        SHORT | target | {"env.sizes": ["4x3", "5x6"], "env.width": 4, "env.height": 3},
    )
    assert {(shape, n - 1, n + 1) for shape in [(3, 4), (6, 5)] for n in (16, 18, 20)} == DRAWN


def test_a_policy_makes_another_size_and_keeps_a_sketchs_pins(zelda_run):
    (level,) = rlkernel_pcgrl.generate(zelda_run, 1, size=(9, 8))
    assert (level.map.shape, level.meets_every_goal) == ((8, 9), True)
    Path("sketch.txt").write_text(SKETCH)
    levels = rlkernel_pcgrl.generate(zelda_run, 50, sketch="sketch.txt", raw=True)
    assert all(keeps_pins(level) for level in levels)
    assert sum(level.playable for level in levels) > 25


def keeps_pins(level):
    drawn = "".join(f"{row}\n" for row in level.game.legend.rows(level.map))
    return all(pin in {"?", symbol} for pin, symbol in zip(SKETCH, drawn, strict=True))


def test_pins_hold_against_any_agent_and_against_search():
    Path("sketch.txt").write_text(SKETCH)
    run = rlkernel.run(
        "pcgrl/zelda", SHORT | {"env.representation": "narrow", "env.max_steps": 100}
    )
    levels = rlkernel_pcgrl.generate(run, 20, sketch="sketch.txt", raw=True)
    levels += rlkernel_pcgrl.generate_by_search("zelda", 2, sketch="sketch.txt")
    assert [keeps_pins(level) for level in levels] == [True] * 22


def test_ranges_rise_together_and_are_met_by_the_plain_rules():
    targets = {"Path_Length": (10, 17), "enemies": (1, 2)}
    levels = rlkernel_pcgrl.generate_by_search("zelda", 4, size=(7, 5), targets=targets)
    stats = [plain.zelda(level.map.tolist()) for level in levels]
    assert [(s["path-length"] // 2, s["enemies"]) for s in stats] == [
        (5, 1),
        (6, 1),
        (7, 2),
        (8, 2),
    ]


def test_a_band_that_cannot_be_filled_is_named():
    Path("sketch.txt").write_text("P????\n?????\n??K??\n?????\n????D\n")  # Every way is even.
    flags = "--game zelda -n 3 --from sketch.txt --target path-length=8..10 --out levels.txt"
    result = invoke("pcgrl", "generate", *flags.split(), "--target", "nearest-enemy=3")
    assert result.stderr.splitlines()[-2:] == [  # A slow machine shows progress before these.
        "Warning: found only 2 of 3.",
        "  path-length 9, nearest-enemy 3: 0 of 1",
    ]
    assert re.findall(r"path-length (\d+)", Path("levels.txt").read_text()) == ["8", "10"]


def test_mirrored_turned_and_near_copies_are_dropped():
    level = np.random.default_rng(0).integers(8, size=(6, 6), dtype=np.int8)
    near, far = level.copy(), level.copy()
    near[0, :3], far[0, :4] = level[0, :3] == 0, level[0, :4] == 0
    other_enemies = np.where(level > 5, 5, level)
    novelty = NearDuplicateFilter(Zelda().legend, level.shape, level.size)
    offered = [level, level[::-1], np.rot90(level), near[:, ::-1], other_enemies, far]
    assert [novelty.add(each) for each in offered] == [True, False, False, False, False, True]


@pytest.mark.parametrize(
    ("flags", "sketch", "message"),
    [
        ("--target path-length=500", "", "impossible: at 11x7, path-length is at most 122"),
        ("--size 3x3", "", "impossible: at 3x3, path-length is at most 14"),
        ("", "P??P?/?????/?????", "impossible: in this sketch, player is at least 2"),
        ("", "P?#??/??#??/??#?K", "regions is at least 2"),
        ("", "P??#?/??#D#/???#?", "no way between its pinned waypoints"),
        ("", "P.B??/?????/?????", "nearest-enemy is at most 2, and should be at least 4"),
        ("--target path-length=4", "P????/?????/????D", "path-length is at least 6"),
        ("", "P.K/.../..D", "pins every cell"),
        ("", "???/???/???//???", "holds 2 levels"),
        ("--size 9x9", "???/???/???", "the sketch sets the size"),
        ("--size 257x9", "", "3 to 256 tiles a side"),
        ("--size 129x128", "", "at most 16,384 cells"),
        ("--size big", "", "WIDTHxHEIGHT"),
        ("--target path-length", "", "expected NAME=24"),
        ("--target path=9", "", "the game has no statistic 'path'"),
        ("--no-wall", "", "need --out FILE.tmx"),
        ("some/run", "", "and not both"),
    ],
    ids=range(17),
)
def test_a_request_that_cannot_be_met_is_refused(flags, sketch, message):
    Path("sketch.txt").write_text(sketch.replace("/", "\n"))
    flags += " --from sketch.txt" * bool(sketch)
    result = invoke("pcgrl", "generate", "--game", "zelda", *flags.split())
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_run_is_asked_only_for_what_it_can_do(zelda_run):
    with pytest.raises(rlkernel.InputError, match=r"steer path-length \(it steers nothing\)"):
        rlkernel_pcgrl.generate(zelda_run, 1, targets={"path-length": 20})
    onehot = rlkernel.run("pcgrl/zelda", SHORT | {"env.observation": "onehot"})
    with pytest.raises(rlkernel.InputError, match="only the size that it was trained on"):
        rlkernel_pcgrl.generate(onehot, 1, size=(9, 9))
    cartpole = rlkernel.run("pcgrl/cartpole", {"stop.updates": 0, "trainer.episodes": 1})
    with pytest.raises(rlkernel.InputError, match="not a run of a level generator"):
        rlkernel_pcgrl.generate(cartpole, 1)


def test_the_gif_replays_the_edits_that_made_a_level(zelda_run):
    levels = [
        *rlkernel_pcgrl.generate(zelda_run, 1),
        *rlkernel_pcgrl.generate_by_search("zelda", 1),
    ]
    for level in levels:
        maps = np.array([level.after(edits) for edits in range(len(level.edits) + 1)])
        assert set((maps[1:] != maps[:-1]).sum((1, 2))) == {1}
        assert np.array_equal(maps[-1], level.map)
    for name in ("a.gif", "a.png"):
        rlkernel_pcgrl.write_levels(levels[:1], name)
    with Image.open("a.gif") as gif, Image.open("a.png") as still:
        assert gif.n_frames == len(levels[0].edits) + 1
        gif.seek(gif.n_frames - 1)
        assert abs(np.asarray(gif.convert("RGB"), int) - np.asarray(still)).max() < 8
