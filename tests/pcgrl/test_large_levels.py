"""Large levels: inputs that do not saturate, and limits on steps, episodes and memory."""

import tarfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import stable_baselines3

import rlkernel
from rlkernel_pcgrl import LevelBatch, LevelEnv
from rlkernel_pcgrl.envs.core.rollouts import run_episodes
from rlkernel_pcgrl.envs.tiles import edits, scaling, search
from rlkernel_pcgrl.envs.tiles.episodes import Episodes
from rlkernel_pcgrl.envs.tiles.options import TaskSpec
from tests.pcgrl.test_training import TINY

RELEASED = Path(__file__).parents[1] / "project/stored/format-1-pcgrl.tar.xz"


def start(count=1, **options):
    return Episodes.start(TaskSpec(**options), count, np.random.default_rng(0))


@pytest.mark.parametrize(("version", "distinct"), [(None, 49), (1, 49), (2, 256)])
def test_each_distance_along_a_corridor_has_an_input_of_its_own(version, distinct):
    level = np.ones((3, 256), int)
    level[1], level[1, 0] = 0, 2
    env = LevelEnv(width=256, height=3, input_version=version, goal_inputs=True)
    seen, _ = env.reset(options={"map": level})
    channels = len(seen) // level.size
    corridor = seen[256 * channels : 512 * channels].reshape(256, channels)
    assert max(len(set(channel)) for channel in corridor.T) == distinct
    assert seen in env.observation_space


@pytest.mark.parametrize("knee", [scaling.STATISTIC_KNEE, scaling.DISTANCE_KNEE])
def test_inputs_rise_with_any_value_and_stay_in_their_space(knee):
    inputs = scaling.compress(np.append(np.arange(16_385), 2**31 - 1), knee, 2) * scaling.PER_MOVE
    assert np.diff(inputs).min() > 0
    assert inputs[-1] < 10


def input_version(run):
    with rlkernel.load(run) as trainer:
        assert trainer.adapter.vector.task is trainer.task
        exported = stable_baselines3.PPO.load(run.path / "artifacts/model.zip").input_version
        assert exported == trainer.task.input_version
    return exported


@pytest.mark.slow
def test_a_policy_keeps_the_inputs_that_it_was_trained_on():
    def trained(changes):
        return rlkernel.run(
            "pcgrl/zelda", TINY | {"evaluate": False, "trainer.episodes": 1} | changes
        )

    with tarfile.open(RELEASED) as archive:
        archive.extractall(filter="data")
    released, new = rlkernel.RunDirectory("run"), trained({})
    for run, version in [(released, 1), (new, 2)]:
        for source in (run.path, run.path / "artifacts/model.zip"):
            assert input_version(trained({"trainer.initial_weights": source})) == version
    assert input_version(trained({"trainer.initial_weights": "run", "env.input_version": 2})) == 2
    rlkernel.resume(released, {"stop.updates": 5})
    assert input_version(released) == 1


ENDED = []


def count_endings(batch: LevelBatch):
    ENDED.append(batch.ended.sum())
    return 0


def test_validation_plays_eight_episodes_of_a_large_level():
    size = {"env.width": 64, "env.height": 64, "env.max_steps": 1}
    changes = {"stop.updates": 0, "evaluate": False, "rewards.count.use": count_endings}
    rlkernel.run("pcgrl/zelda", size | changes)
    assert sum(ENDED) == 8


@pytest.mark.slow
def test_every_cell_of_the_largest_level_can_be_edited_and_is_logged():
    episodes = start(game="binary", width=128, height=128, change_fraction=1)
    episodes.stats.bounds[:] = 10**6  # No win ends it early.
    rollout = run_episodes(episodes, lambda now: 2 * now.steps + 1 - now.levels.take(now.steps))
    assert np.array_equal(rollout.levels, 1 - episodes.levels)
    assert rollout.edits[0, :, 0].tolist() == list(range(16_384))


def test_search_in_chunks_finds_the_same_levels_in_less_memory(monkeypatch):
    def searched():
        tracemalloc.start()
        rollout = search.beam(start(width=32, height=32, change_fraction=0.002), 2)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return (rollout.levels, rollout.edits), peak

    whole, most = searched()
    monkeypatch.setattr(edits, "_CHUNK_CELLS", 100_000)
    chunked, least = searched()
    assert all(map(np.array_equal, whole, chunked))
    assert least < most / 4
