"""The Python API: generate levels with a trained policy, the shipped one, or search."""

import importlib.metadata
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

import attrs

import rlkernel
from rlkernel_pcgrl.envs.core.options import Target
from rlkernel_pcgrl.envs.core.task import LevelTask
from rlkernel_pcgrl.formats.collections import matching
from rlkernel_pcgrl.formats.reading import read_sketch
from rlkernel_pcgrl.formats.tile_ids import TileIds
from rlkernel_pcgrl.generation.request import Request, Targets, check_count, target_ranges
from rlkernel_pcgrl.generation.sampler import LevelSampler
from rlkernel_pcgrl.loading.games import GameSource, find_game
from rlkernel_pcgrl.loading.runs import find_rules, names_a_run, run_inputs
from rlkernel_pcgrl.migrations import MIGRATIONS
from rlkernel_pcgrl.pack import writing
from rlkernel_pcgrl.pack.format import Pack
from rlkernel_pcgrl.pack.reading import Floors
from rlkernel_pcgrl.policies.stored import StoredPolicy
from rlkernel_pcgrl.rules.level import Level
from rlkernel_pcgrl.taste.model import Taste
from rlkernel_pcgrl.timing.deadline import Deadline

_Path: TypeAlias = str | os.PathLike[str]
_Marks: TypeAlias = _Path | Sequence[_Path]


@attrs.frozen
class Order:
    """What a user asks of a generator, as given."""

    size: tuple[int, int] | None = None
    targets: Targets | None = None
    sketch: _Path | None = None
    tile_ids: TileIds | None = None
    start_maps: _Path | None = None
    editable: Sequence[str] | None = None
    seed: int = 0
    taste: _Marks = ()

    @property
    def own_maps(self) -> dict[str, Any]:
        """The env's options that it sets, to furnish maps."""
        options: dict[str, Any] = {"editable": list(self.editable)} if self.editable else {}
        if self.start_maps is not None:
            options |= {"width": None, "height": None, "sizes": []}
            options["start_maps"] = Path(self.start_maps).absolute()
        return options

    @property
    def marks(self) -> list[Path]:
        return _paths(self.taste)

    @property
    def inputs(self) -> list[Path]:
        """The files of the sketch and the start maps."""
        named = filter(None, [self.sketch, self.start_maps])
        return [file for each in named for file in matching(Path.cwd(), os.fspath(each))]

    def request(self, task: LevelTask) -> Request:
        pins = read_sketch(self.sketch, task.rules, self.tile_ids) if self.sketch else None
        request = Request.of(task, self.size, self.targets or {}, pins, self.inputs + self.marks)
        return request.with_taste(Taste.learn(task.rules, self.marks)) if self.marks else request


def _paths(files: _Marks) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else [*map(Path, files)]


def generate(
    directory: _Path,
    count: int,
    *,
    size: tuple[int, int] | None = None,
    targets: Targets | None = None,
    sketch: _Path | None = None,
    tile_ids: TileIds | None = None,
    start_maps: _Path | None = None,
    editable: Sequence[str] | None = None,
    taste: _Marks = (),
    seed: int = 0,
    raw: bool = False,
    minutes: float | None = None,
    oversample: int = 1,
    jobs: int = 1,
    checkpoint: int | Literal["best", "last"] = "best",
    trust: bool = False,
) -> list[Level]:
    """Return ``count`` distinct levels that meet every goal, or as many as could be found.

    ``directory`` is a run. A game's file in its place needs no training, as with ``--game``.
    ``size`` is a width and height. ``targets`` gives steered statistics a value, or a range over
    which the levels are spread and sorted. ``sketch`` is a file whose tiles are pinned.
    ``start_maps`` is a folder of maps to furnish, in which only ``editable`` tiles may change.
    ``taste`` is a file of marks, or several. The levels are made to be like the liked ones.
    With ``raw``, the first ``count`` attempts as the policy made them: no search, filter or repair.
    With ``minutes``, it keeps trying for that long and no longer, not counting compilation.
    With ``oversample``, it makes so many times as many, and keeps those solved least alike.
    ``jobs`` is the number of processes that make them, and any number gives the same levels.
    """
    check_count(count * oversample)
    order = Order(size, targets, sketch, tile_ids, start_maps, editable, seed, taste)
    if Path(directory).is_file():
        sampler = game_sampler(directory, order, search=False)
    else:
        sampler = policy_sampler(directory, order, checkpoint=checkpoint, trust=trust)
    return sampler.take(count, raw=raw, limit=Deadline(minutes), oversample=oversample, jobs=jobs)


def policy_sampler(
    directory: _Path, order: Order, *, checkpoint: int | Literal["best", "last"], trust: bool
) -> LevelSampler:
    """Open a run, validate the request, and return a sampler of its policy."""
    config = rlkernel.RunDirectory(Path(directory)).config()
    trainer, env = (config.get(key) or {} for key in ("trainer", "env"))
    if trainer.get("use") != "sb3" or "game" not in env:
        raise rlkernel.InputError(f"{Path(directory)} is not a run of a level generator")
    if not order.own_maps.keys() <= env.keys():
        raise rlkernel.InputError("start maps need a run of pcgrl/styled, or --game")
    # Generating needs no reward but a taste, so the user's code for the others is not imported.
    terms = config.get("rewards") or {}
    unused = [f"rewards.{label}" for label in terms if terms[label].get("use", label) != "taste"]
    overrides: dict[str, Any] = dict.fromkeys([*unused, "losses", "observers"])
    overrides |= {f"env.{name}": value for name, value in order.own_maps.items()}
    loaded = rlkernel.load_config(directory, overrides, trust=trust)
    with rlkernel.RunDirectory(Path(directory)).migrated(MIGRATIONS, checkpoint) as folder:
        policy = StoredPolicy.read(folder)
    assert loaded.env is not None
    with loaded.env.blamed("generating levels"):
        task = loaded.env.instance.for_policy(policy).for_rewards(loaded.rewards.values())
        request = order.request(task)
    if request.task is not task and not _fits(policy, task, request.task):
        raise rlkernel.InputError(
            "this policy fits only the size that it was trained on; "
            "in the built-in envs, one trained by ppo or a2c on features fits any"
        )
    request = attrs.evolve(request, inputs=[*request.inputs, *run_inputs(directory)])
    return LevelSampler.of_policy(
        request, policy, order.seed, loaded.trainer.instance.deterministic
    )


def _fits(policy: StoredPolicy, trained: LevelTask, resized: LevelTask) -> bool:
    """Whether a policy can play its task at another size."""
    if (network := resized.layout.network) == "cells":
        return policy.is_per_cell and not policy.normalized
    return network == "candidates" or (
        trained.action_factors == resized.action_factors
        and trained.observation_space == resized.observation_space
    )


def generate_by_search(
    game: GameSource,
    count: int,
    *,
    size: tuple[int, int] | None = None,
    targets: Targets | None = None,
    sketch: _Path | None = None,
    tile_ids: TileIds | None = None,
    start_maps: _Path | None = None,
    editable: Sequence[str] | None = None,
    taste: _Marks = (),
    seed: int = 0,
    raw: bool = False,
    minutes: float | None = None,
    oversample: int = 1,
    jobs: int = 1,
) -> list[Level]:
    """Like ``generate``, but by search, which needs no training and takes any target."""
    check_count(count * oversample)
    order = Order(size, targets, sketch, tile_ids, start_maps, editable, seed, taste)
    return game_sampler(game, order, search=True).take(
        count, raw=raw, limit=Deadline(minutes), oversample=oversample, jobs=jobs
    )


def learn_taste(game: GameSource, marks: _Marks, *, trust: bool = False) -> Taste:
    """Learn the taste in a file of marks, or in several. ``game`` may be a run."""
    return Taste.learn(find_rules(game, trust=trust), _paths(marks))


def write_pack(
    source: GameSource,
    folder: _Path,
    count: int | None = None,
    *,
    size: tuple[int, int] | None = None,
    targets: Targets | None = None,
    taste: _Marks = (),
    seed: int = 0,
    minutes: float | None = None,
    jobs: int = 1,
    checkpoint: int | Literal["best", "last"] = "best",
    trust: bool = False,
    force: bool = False,
) -> Pack:
    """Write ``pack.json`` and its loaders, from which a shipped game makes levels with no Python.

    ``source`` is a run or a game. The pack holds ``count`` layouts, spread over ``targets``, or as
    many as could be found. If it holds whole levels, its ``whole_levels`` says why.
    """
    order = Order(size, targets, seed=seed, taste=taste)
    if isinstance(source, str | os.PathLike) and names_a_run(source):
        sampler = policy_sampler(source, order, checkpoint=checkpoint, trust=trust)
    else:
        sampler = game_sampler(source, order, search=False)
    count = writing.default_count(sampler) if count is None else count
    return writing.write(sampler, Path(folder), count, Deadline(minutes), force=force, jobs=jobs)


def generate_from_pack(
    pack: _Path,
    game: GameSource,
    count: int,
    *,
    targets: Targets | None = None,
    seed: int = 0,
    trust: bool = False,
) -> list[Level]:
    """Return the levels that a pack's loaders make of ``count`` seeds, from ``seed`` on.

    They are checked against ``game``, which may be a run.
    """
    return Floors.of(pack, count, seed, targets or {}).checked(find_rules(game, trust=trust))


def game_sampler(game: GameSource, order: Order, *, search: bool) -> LevelSampler:
    """Validate the request, and return a sampler in the game's default env that needs no training.

    A game with examples gets the env's shipped policy, unless ``search``. Others are searched.
    """
    rules = find_game(game)
    ranges = target_ranges(order.targets or {}, rules.goal_names)
    steered = {name: Target(*span) for name, span in ranges.items()}
    name = rules.default_env(has_start_maps=bool(order.own_maps))
    kinds = importlib.metadata.entry_points(group="rlkernel.envs")
    if name not in kinds.names:
        raise rlkernel.InputError(f"the game's env, {name!r}, is not installed")
    task: LevelTask = kinds[name].load()(game=rules, targets=steered, **order.own_maps)
    if rules.examples and not search and (policy := task.shipped_policy()):
        return LevelSampler.of_policy(order.request(task), policy, order.seed)
    return LevelSampler.of_search(order.request(task.for_search()), order.seed)
