"""Levels from a trained run."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np

import rlkernel
from rlkernel_pcgrl import streams
from rlkernel_pcgrl.envs.episodes import Episodes
from rlkernel_pcgrl.envs.observations import observe
from rlkernel_pcgrl.envs.task import Task
from rlkernel_pcgrl.play import Agent, play
from rlkernel_pcgrl.formats import write_levels
from rlkernel_pcgrl.games.stats import Stats
from rlkernel_pcgrl.level import Level

PATIENCE = 2000
"""Generation gives up after this many attempts in a row bring no new level."""


def generate(
    directory: str | os.PathLike[str],
    count: int,
    *,
    seed: int = 0,
    raw: bool = False,
    checkpoint: int | Literal["best", "last"] = "best",
    trust: bool = False,
) -> list[Level]:
    """``count`` distinct levels that meet every goal, or as many as could be found.

    With ``raw``, the first ``count`` attempts as the policy made them: no search, filter or repair.
    """
    from rlkernel_pcgrl.sb3.trainer import Sb3Trainer
    from rlkernel_pcgrl.sb3.warm_start import WEIGHTS_ALONE

    if rlkernel.RunDirectory(Path(directory)).config().get("env", {}) is None:
        raise rlkernel.InputError(f"{directory} is not a run of the env pcgrl")
    overrides = WEIGHTS_ALONE | {"device": "cpu"}
    with rlkernel.load(directory, overrides, checkpoint=checkpoint, trust=trust) as trainer:
        if not isinstance(trainer, Sb3Trainer) or trainer.task is None:
            raise rlkernel.InputError(f"{directory} is not a run of the env pcgrl")
        return list(itertools.islice(_levels(trainer.task, trainer.agent(), seed, raw), count))


def write_samples(task: Task, agent: Agent, directory: Path, count: int) -> None:
    """Leave a run's first attempts among its artifacts, unfiltered, to show what it has learned."""
    levels = list(itertools.islice(_levels(task, agent, 0, raw=True, batch=count), count))
    for name in ("levels.png", "levels.jsonl"):
        write_levels(levels, directory / name)


def _levels(
    task: Task, agent: Agent, seed: int, raw: bool, batch: int | None = None
) -> Iterator[Level]:
    import torch

    # The batch does not depend on how many are wanted, so that more levels extend fewer.
    batch = batch or max(1, min(256, 2_000_000 // (task.cells * task.max_changes)))
    generator = np.random.default_rng(streams.seed(streams.GENERATION, seed))
    torch.manual_seed(streams.seed(streams.GENERATION, seed, 1))
    seen: set[bytes] = set()
    barren = 0
    while barren < min(PATIENCE, 8 * batch):
        start = Episodes.begin(task, batch, generator)
        levels = play(start, lambda now: agent(observe(now))).levels
        stats = Stats(task.rules, task.rules.table(levels), start.stats.bounds)
        for row, (level, good) in enumerate(zip(levels, stats.meets_every_goal, strict=True)):
            barren += 1
            if raw or (good and level.tobytes() not in seen):
                seen.add(level.tobytes())
                barren = 0
                yield Level.judge(level, stats, row)
