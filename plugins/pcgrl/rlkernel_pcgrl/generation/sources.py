"""The two sources of levels: a trained policy, and beam search."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import numpy as np

import rlkernel
from rlkernel_pcgrl import search, streams
from rlkernel_pcgrl.envs.task import Target, Task
from rlkernel_pcgrl.formats.reading import read_sketch
from rlkernel_pcgrl.formats.writing import write_levels
from rlkernel_pcgrl.games.files import GameSource, find_game
from rlkernel_pcgrl.generation.attempts import Attempts
from rlkernel_pcgrl.generation.request import Request, Targets, spans_of
from rlkernel_pcgrl.level import Level
from rlkernel_pcgrl.play import Agent, by_agent

_SEARCH_CHANGES = 0.4


def generate(
    directory: str | os.PathLike[str],
    count: int,
    *,
    size: tuple[int, int] | None = None,
    targets: Targets | None = None,
    sketch: str | os.PathLike[str] | None = None,
    tile_ids: Mapping[str, int] | None = None,
    seed: int = 0,
    raw: bool = False,
    checkpoint: int | Literal["best", "last"] = "best",
    trust: bool = False,
) -> list[Level]:
    """``count`` distinct levels that meet every goal, or as many as could be found.

    ``size`` is a width and height. ``targets`` gives steered statistics a value, or a range over
    which the levels are spread and sorted. ``sketch`` is a file whose tiles are pinned.
    With ``raw``, the first ``count`` attempts as the policy made them: no search, filter or repair.
    """
    with from_policy(
        directory,
        size=size,
        targets=targets,
        sketch=sketch,
        tile_ids=tile_ids,
        seed=seed,
        checkpoint=checkpoint,
        trust=trust,
    ) as attempts:
        return attempts.take(count, raw=raw)


@contextlib.contextmanager
def from_policy(
    directory: str | os.PathLike[str],
    *,
    size: tuple[int, int] | None,
    targets: Targets | None,
    sketch: str | os.PathLike[str] | None,
    tile_ids: Mapping[str, int] | None,
    seed: int,
    checkpoint: int | Literal["best", "last"],
    trust: bool,
) -> Iterator[Attempts]:
    """Open a run and check the request, but make no level yet."""
    config = rlkernel.RunDirectory(Path(directory)).config()
    if [(config.get(key) or {}).get("use") for key in ("env", "trainer")] != ["pcgrl", "sb3"]:
        raise rlkernel.InputError(f"{directory} is not a run of the env pcgrl and the trainer sb3")
    from rlkernel_pcgrl.sb3.resizing import agent_for
    from rlkernel_pcgrl.sb3.warm_start import WEIGHTS_ALONE

    overrides = WEIGHTS_ALONE | {"device": "cpu"}
    with rlkernel.load(directory, overrides, checkpoint=checkpoint, trust=trust) as trainer:
        pins = read_sketch(sketch, trainer.task.rules, tile_ids) if sketch else None
        request = Request.of(trainer.task, size, targets or {}, pins)
        batch = max(1, min(256, 2_000_000 // (request.task.cells * request.task.max_changes)))
        yield _by_policy(request, agent_for(trainer, request.task), batch, seed)


def generate_by_search(
    game: GameSource,
    count: int,
    *,
    size: tuple[int, int] | None = None,
    targets: Targets | None = None,
    sketch: str | os.PathLike[str] | None = None,
    tile_ids: Mapping[str, int] | None = None,
    seed: int = 0,
    raw: bool = False,
) -> list[Level]:
    """As ``generate``, by beam search. It needs no training and takes any target, but is slower."""
    attempts = from_search(
        game, size=size, targets=targets, sketch=sketch, tile_ids=tile_ids, seed=seed
    )
    return attempts.take(count, raw=raw)


def from_search(
    game: GameSource,
    *,
    size: tuple[int, int] | None,
    targets: Targets | None,
    sketch: str | os.PathLike[str] | None,
    tile_ids: Mapping[str, int] | None,
    seed: int,
) -> Attempts:
    """Check the request, but make no level yet."""
    rules = find_game(game)
    steered = {name: Target(*span) for name, span in spans_of(targets or {}, rules).items()}
    task = Task(game=rules, targets=steered, change_fraction=_SEARCH_CHANGES)
    pins = read_sketch(sketch, rules, tile_ids) if sketch else None
    request = Request.of(task, size, targets or {}, pins)
    beam = functools.partial(search.beam, width=search.BEAM_WIDTH)
    return Attempts(request, beam, 4, _generator(seed))


def write_samples(task: Task, agent: Agent, directory: Path, count: int) -> None:
    """Leave a run's first attempts among its artifacts, unfiltered, to show what it has learned."""
    levels = _by_policy(Request.plain(task), agent, count, seed=0).raw(count)
    for name in ("levels.png", "levels.jsonl"):
        write_levels(levels, directory / name)


def _by_policy(request: Request, agent: Agent, batch: int, seed: int) -> Attempts:
    import torch

    torch.manual_seed(streams.seed(streams.GENERATION, seed, 1))
    return Attempts(request, by_agent(agent), batch, _generator(seed))


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(streams.seed(streams.GENERATION, seed))
