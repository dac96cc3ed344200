"""Large levels: inputs that do not saturate, and limits on steps, episodes and memory."""

import tracemalloc

import numpy as np
import pytest

import rlkernel
from rlkernel_pcgrl import LevelBatch, LevelEnv
from rlkernel_pcgrl.envs.core.rollouts import play
from rlkernel_pcgrl.envs.tiles import edits, scaling, search
from rlkernel_pcgrl.envs.tiles.task import TileTask


def start(count=1, **options):
    ((_, episodes),) = TileTask(**options).start_split("test", count, np.random.default_rng(0))
    return episodes


@pytest.mark.parametrize(("clip", "distinct"), [(True, 49), (False, 256)])
def test_each_distance_along_a_corridor_has_an_input_of_its_own(clip, distinct):
    level = np.ones((3, 256), int)
    level[1], level[1, 0] = 0, 2
    env = LevelEnv(width=256, height=3, clip_inputs=clip, goal_inputs=True)
    seen, _ = env.reset(options={"map": level})
    channels = len(seen) // level.size
    corridor = seen[256 * channels : 512 * channels].reshape(256, channels)
    assert max(len(set(channel)) for channel in corridor.T) == distinct
    assert seen in env.observation_space


@pytest.mark.parametrize("knee", [scaling.STATISTIC_KNEE, scaling.DISTANCE_KNEE])
def test_inputs_rise_with_any_value_and_stay_in_their_space(knee):
    inputs = (
        scaling.compress(np.append(np.arange(16_385), 2**31 - 1), knee, False) * scaling.PER_MOVE
    )
    assert np.diff(inputs).min() > 0
    assert inputs[-1] < 10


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
    rollout = play(episodes, lambda now: 2 * now.steps + 1 - now.levels.take(now.steps))
    assert np.array_equal(rollout.levels, 1 - episodes.levels)
    assert rollout.edits[0][:, 0].tolist() == list(range(16_384))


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
