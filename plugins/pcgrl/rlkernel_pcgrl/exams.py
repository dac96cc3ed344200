"""Held-out episodes: the same fixed set for every agent, each played to its end.

Taking the first episodes to end from a stream of them would favour the short ones.
"""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import attrs
import numpy as np
from gymnasium.vector import VectorEnv

import rlkernel
from rlkernel import Result
from rlkernel_pcgrl import search, streams
from rlkernel_pcgrl.arrays import Floats, Ints, Levels
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.episodes import Episodes
from rlkernel_pcgrl.envs.observations import observe
from rlkernel_pcgrl.envs.task import Task
from rlkernel_pcgrl.games.game import Stats

Agent: TypeAlias = Callable[[Any], Any]
"""From a batch of observations to a batch of actions."""

MAX_STEPS = 10_000
"""An agent that never acts is cut off here, even where the env's own limit is later or missing."""
_BATCH_CELLS = 20_000  # Levels played at once, times their cells: the policy's work stays in cache.
_POLICY_EFFORT = 8e6  # Levels, times cells, times edits.
_SEARCH_EFFORT = 1.5e9  # Cells read, at the most, by one search over all of its levels.


@attrs.frozen(eq=False)
class Played:
    returns: Floats
    lengths: Ints
    levels: Levels


def play(
    episodes: Episodes,
    act: Callable[[Episodes], Ints],
    reward: Callable[[LevelBatch], Floats] | None = None,
) -> Played:
    count, limit = len(episodes), min(episodes.task.step_limit, MAX_STEPS)
    episodes = attrs.evolve(episodes, task=attrs.evolve(episodes.task, max_steps=limit))
    played = Played(np.zeros(count), np.zeros(count, np.int64), episodes.levels.copy())
    share = (
        count
        if episodes.task.representation != "wide"
        else max(1, _BATCH_CELLS // episodes.task.cells)
    )
    for first in range(0, count, share):
        rows = np.arange(first, min(first + share, count))
        going = episodes.take(rows)
        while len(rows):
            batch, _ = going.step(act(going))
            if reward:
                played.returns[rows] += reward(batch)
            if batch.ended.any():
                played.levels[rows], played.lengths[rows] = going.levels, going.steps
                (left,) = (~batch.ended).nonzero()
                rows, going = rows[left], going.take(left)
    return played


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
        played = play(self.begin(count, stream), lambda now: agent(observe(now)), self.run.reward)
        return played.returns, played.lengths

    def table(self, agents: Mapping[str, Agent], count: int) -> list[Result]:
        def by(act: Callable[[Episodes], Ints]) -> Callable[[Episodes], Levels]:
            return lambda start: play(start, act).levels

        def seeing(agent: Agent) -> Callable[[Episodes], Levels]:
            return by(lambda now: agent(observe(now)))

        systems = {"untrained": (seeing(agents["untrained"]), count)}
        if self.task.representation == "narrow":
            systems["greedy at the cursor"] = (by(search.greedy_at_cursor), count)
        for name, width in [("greedy search", 1), ("beam search", 8)]:
            cost = self.task.cells**2 * self.task.max_changes * len(self.task.rules.tiles) * width
            if (affordable := min(500, int(_SEARCH_EFFORT // cost))) >= min(count, 20):
                systems[name] = (self._searcher(width), min(count, affordable))
            else:
                self.run.log.info("no_search", message=f"Levels this large are too slow for {name}")
        systems["trained"] = (seeing(agents["trained"]), count)
        return [
            row for name, (make, n) in systems.items() for row in self._rows(name, make, n, count)
        ]

    def _searcher(self, width: int) -> Callable[[Episodes], Levels]:
        def searched(start: Episodes) -> Levels:
            return np.stack(
                [
                    search.beam(
                        level, start.stats.take(np.array([row])), self.task.max_changes, width
                    )
                    for row, level in enumerate(start.levels)
                ]
            )

        return searched

    def _rows(
        self, system: str, make: Callable[[Episodes], Levels], count: int, of: int
    ) -> list[Result]:
        start, game = self.begin(of, streams.EVALUATION).take(np.arange(count)), self.task.rules
        began = time.process_time()
        levels = make(start)
        milliseconds = 1000 * (time.process_time() - began) / count
        stats = Stats(game, game.table(levels), start.stats.bounds)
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
    default_episodes: int = 40

    def episodes(self, agent: Agent, count: int, stream: int) -> tuple[Floats, Ints]:
        env = self.make(min(count, 10))
        try:
            rounds = range(-(-count // env.num_envs))
            played = [self._round(env, agent, streams.seed(stream, each)) for each in rounds]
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
