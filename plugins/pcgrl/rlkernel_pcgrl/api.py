"""The Python API: generate levels with a trained policy or by search."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import rlkernel
from rlkernel_pcgrl import search
from rlkernel_pcgrl.envs.spec import Target, TaskSpec
from rlkernel_pcgrl.formats.reading import read_sketch
from rlkernel_pcgrl.game_files import GameSource, find_game
from rlkernel_pcgrl.generation.request import Request, Targets, target_ranges
from rlkernel_pcgrl.generation.sampler import LevelSampler
from rlkernel_pcgrl.level import Level
from rlkernel_pcgrl.rollouts import compile_kernels

_SEARCH_CHANGE_FRACTION = 0.4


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
    """Return ``count`` distinct levels that meet every goal, or as many as could be found.

    ``size`` is a width and height. ``targets`` gives steered statistics a value, or a range over
    which the levels are spread and sorted. ``sketch`` is a file whose tiles are pinned.
    With ``raw``, the first ``count`` attempts as the policy made them: no search, filter or repair.
    """
    request = size, targets, sketch, tile_ids, seed
    with policy_sampler(directory, *request, checkpoint=checkpoint, trust=trust) as sampler:
        return sampler.take(count, raw=raw)


@contextlib.contextmanager
def policy_sampler(
    directory: str | os.PathLike[str],
    size: tuple[int, int] | None,
    targets: Targets | None,
    sketch: str | os.PathLike[str] | None,
    tile_ids: Mapping[str, int] | None,
    seed: int,
    *,
    checkpoint: int | Literal["best", "last"],
    trust: bool,
) -> Iterator[LevelSampler]:
    """Open a run, validate the request, and yield a sampler of its policy."""
    config = rlkernel.RunDirectory(Path(directory)).config()
    if [(config.get(key) or {}).get("use") for key in ("env", "trainer")] != ["pcgrl", "sb3"]:
        raise rlkernel.InputError(f"{directory} is not a run of the env pcgrl and the trainer sb3")
    with rlkernel.progress("Loading torch"):
        from rlkernel_pcgrl.sb3.resizing import resized_policy

    # Generating needs no reward or loss, so the user's code for them is not imported.
    overrides = {"rewards": None, "losses": None, "device": "cpu"}
    with rlkernel.load(directory, overrides, checkpoint=checkpoint, trust=trust) as trainer:
        pins = read_sketch(sketch, trainer.task.rules, tile_ids) if sketch else None
        request = Request.of(trainer.task, size, targets or {}, pins)
        batch = max(1, min(256, 2_000_000 // (request.task.cells * request.task.max_changes)))
        yield LevelSampler.of_policy(request, resized_policy(trainer, request.task), batch, seed)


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
    """Like ``generate``, but by beam search, which needs no training and takes any target."""
    return search_sampler(game, size, targets, sketch, tile_ids, seed).take(count, raw=raw)


def search_sampler(
    game: GameSource,
    size: tuple[int, int] | None,
    targets: Targets | None,
    sketch: str | os.PathLike[str] | None,
    tile_ids: Mapping[str, int] | None,
    seed: int,
) -> LevelSampler:
    """Validate the request, and return a sampler that uses beam search."""
    rules = find_game(game)
    steered = {name: Target(*span) for name, span in target_ranges(targets or {}, rules).items()}
    task = TaskSpec(game=rules, targets=steered, change_fraction=_SEARCH_CHANGE_FRACTION)
    pins = read_sketch(sketch, rules, tile_ids) if sketch else None
    request = Request.of(task, size, targets or {}, pins)
    compile_kernels(request.task, observations=False)
    beam = functools.partial(search.beam, width=search.BEAM_WIDTH)
    return LevelSampler(request, beam, batch=4, seed=seed, lazy=True)
