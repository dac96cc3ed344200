"""Held-out episodes: the same fixed set for every agent, each played to its end.

Taking the first episodes to end from a stream of them would favour the short ones.
"""

import functools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from gymnasium.vector import VectorEnv

import rlkernel
from rlkernel import Result
from rlkernel_pcgrl import search, streams
from rlkernel_pcgrl.arrays import Floats, Ints
from rlkernel_pcgrl.envs.episodes import Episodes
from rlkernel_pcgrl.envs.task import Task
from rlkernel_pcgrl.play import MAX_STEPS, Agent, Maker, by_agent, play

_POLICY_EFFORT = 8e6  # Levels, times cells, times edits.
_SEARCH_EFFORT = 1.5e9  # Cells read, at the most, by one search over all of its levels.


@attrs.frozen
class LevelExam:
    run: rlkernel.Run
    task: Task

    @property
    def default_episodes(self) -> int:
        return int(np.clip(_POLICY_EFFORT // (self.task.cells * self.task.max_changes), 4, 1000))

    def begin(self, count: int, stream: int) -> Episodes:
        return Episodes.begin(self.task, count, np.random.default_rng(streams.seed(stream)))

    def episodes(self, agent: Agent, count: int, stream: int) -> tuple[Floats, Ints]:
        """Each episode's return under the run's rewards, and its length."""
        played = by_agent(agent, self.run.reward)(self.begin(count, stream))
        return played.returns, played.lengths

    def table(self, agents: Mapping[str, Agent], count: int) -> list[Result]:
        systems = [
            ("untrained", by_agent(agents["untrained"]), count),
            *self._searches(count),
            ("trained", by_agent(agents["trained"]), count),
        ]
        return [row for name, make, n in systems for row in self._rows(name, make, n, count)]

    def _searches(self, count: int) -> Iterator[tuple[str, Maker, int]]:
        """Each search, with as many of the maps as it has time for."""
        if self.task.representation == "narrow":
            yield "greedy at the cursor", functools.partial(play, act=search.at_cursor), count
        for name, width in [("greedy search", 1), ("beam search", search.BEAM_WIDTH)]:
            affordable = min(500, int(_SEARCH_EFFORT // search.cost(self.task, width)))
            if affordable >= min(count, 20):
                yield name, functools.partial(search.beam, width=width), min(count, affordable)
            else:
                self.run.log.info("no_search", message=f"The table leaves out {name}, as too slow")

    def _rows(self, system: str, make: Maker, count: int, of: int) -> list[Result]:
        start = self.begin(of, streams.EVALUATION).take(np.arange(count))
        began = time.process_time()
        stats = make(start).stats
        milliseconds = 1000 * (time.process_time() - began) / count
        return [
            Result.of_share(system, "meets every goal", stats.meets_every_goal),
            Result.of_share(system, "wins", stats.wins),
            Result.of_share(system, "playable", stats.playable),
            Result(system, "ms per level", float(f"{milliseconds:.2g}")),
        ]


@attrs.frozen
class ReturnExam:
    """For any other env: the return and length of one episode in each of some fresh envs."""

    make: Callable[[int], VectorEnv[Any, Any, Any]]
    seed_bits: int
    default_episodes: int = 40

    def episodes(self, agent: Agent, count: int, stream: int) -> tuple[Floats, Ints]:
        env = self.make(min(count, 10))
        try:
            rounds = range(-(-count // env.num_envs))
            seeds = [streams.seed(stream, each, bits=self.seed_bits) for each in rounds]
            played = [self._round(env, agent, seed) for seed in seeds]
        finally:
            env.close()
        returns, lengths = zip(*played, strict=True)
        return np.concatenate(returns)[:count], np.concatenate(lengths)[:count]

    def _round(self, env: VectorEnv[Any, Any, Any], agent: Agent, seed: int) -> tuple[Floats, Ints]:
        observations, _ = env.reset(seed=seed)
        returns, lengths = np.zeros(env.num_envs), np.zeros(env.num_envs, np.int64)
        going = np.ones(env.num_envs, bool)
        while going.any() and lengths.max() < MAX_STEPS:
            observations, rewards, terminated, truncated, _ = env.step(agent(observations))
            returns += rewards * going
            lengths += going
            going &= ~(terminated | truncated)
        return returns, lengths

    def table(self, agents: Mapping[str, Agent], count: int) -> list[Result]:
        rows = []
        for system, agent in agents.items():
            returns, lengths = self.episodes(agent, count, streams.EVALUATION)
            rows += [
                Result.of_mean(system, "return", returns),
                Result.of_mean(system, "length", lengths),
            ]
        return rows
