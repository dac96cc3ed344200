"""The env component ``meta``."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Self, get_args

import attrs
import numpy as np
from attrs.validators import gt, le

import rlkernel
from rlkernel_pcgrl.arrays import Floats, Ints
from rlkernel_pcgrl.envs.core.episodes import Groups
from rlkernel_pcgrl.envs.core.rollouts import Rollout
from rlkernel_pcgrl.envs.core.task import LevelTask, Split
from rlkernel_pcgrl.envs.meta import games
from rlkernel_pcgrl.envs.styled.task import StyledTask
from rlkernel_pcgrl.rewards.taste import scorer_of

_HELD_OUT_GAMES = 10


@functools.cache
def _game(split: Split, number: int, edits_per_cell: float) -> StyledTask:
    """Return a game of a split. It is kept, since learning its style takes about a second."""
    rng = rlkernel.derive_rng(get_args(Split).index(split), number)
    return games.generated(number, rng, edits_per_cell)


@attrs.frozen(kw_only=True)
class MetaTask(StyledTask):
    """Train one policy for styled levels on generated games, and test it on others.

    ``game`` is never trained on. It is what ``generate`` makes from the run.
    """

    games: int = attrs.field(default=40, validator=[gt(0), le(10_000)])
    """How many games to train on. Each needs one of trainer.n_envs, and is quicker with several."""
    training_edits_per_cell: float = attrs.field(default=0.06, validator=gt(0))
    """The budget of a training episode. It is short, as one that is stuck teaches little."""
    observation: Literal["general"] = "general"
    """Only general inputs fit every game."""
    pretrained: bool = False
    """Start from the shipped policy, which this env made."""

    def __attrs_post_init__(self) -> None:
        if self.sizes:
            raise rlkernel.InputError("generated games have their own sizes, so set no env.sizes")
        super().__attrs_post_init__()

    @rlkernel.hookimpl
    def make_env(self, run: rlkernel.Run, count: int) -> Any:
        if run.training and count < self.games:
            message = f"With {count} envs, only {count} of the {self.games} games are trained on"
            run.log.warning("too_few_envs", message=message)
        return super().make_env(run, count)

    def for_rewards(self, terms: Iterable[rlkernel.Component[Any]]) -> Self:
        if scorer_of(terms, self.rules):
            raise rlkernel.InputError("a taste is for one game, so train it with pcgrl/styled")
        return self

    def tasks(self, split: Split) -> list[StyledTask]:
        count = self.games if split == "train" else min(self.games, _HELD_OUT_GAMES)
        numbers = rlkernel.track(range(count), "Learning the games' styles")
        budget = self.training_edits_per_cell if split == "train" else self.edits_per_cell
        return [_game(split, number, budget) for number in numbers]

    def start_split(self, split: Split, count: int, rng: np.random.Generator) -> Groups:
        tasks = self.tasks(split)
        shares = zip(tasks, np.array_split(np.arange(count), len(tasks)), strict=True)
        return [
            (rows, task.start_split(split, len(rows), rng)[0][1])
            for task, rows in shares
            if len(rows)
        ]

    def restart(self, episodes: Any, rows: Ints) -> None:
        self._by_game[id(episodes.game)].restart(episodes, rows)

    @functools.cached_property
    def _by_game(self) -> dict[int, StyledTask]:
        return {id(task.rules): task for task in self.tasks("train")}

    def sample_observations(self) -> Floats:
        groups = self.start_split("train", 2 * min(self.games, 20), np.random.default_rng(0))
        return np.concatenate([episodes.observe() for _, episodes in groups])

    def measures(self, rollouts: Mapping[str, Sequence[Rollout]]) -> list[rlkernel.Result]:
        return LevelTask.measures(self, rollouts)
