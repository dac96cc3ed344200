"""The env component ``styled``."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Literal, Self

import attrs
import numpy as np
from attrs.validators import ge, gt, optional

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.batch import StyledBatch
from rlkernel_pcgrl.envs.core.rollouts import Baseline, LevelGenerator, Rollout, play
from rlkernel_pcgrl.envs.core.task import Layout, Ranges
from rlkernel_pcgrl.envs.styled import drafts, prefabs
from rlkernel_pcgrl.envs.styled.blueprint import Blueprint
from rlkernel_pcgrl.envs.styled.episodes import LEAST_CELLS, Features, StyledEpisodes
from rlkernel_pcgrl.envs.styled.features import general, specific
from rlkernel_pcgrl.envs.styled.furnishing import GROUPS
from rlkernel_pcgrl.envs.styled.search import search
from rlkernel_pcgrl.envs.styled.start_maps import StartMapsTask
from rlkernel_pcgrl.policies.stored import StoredPolicy
from rlkernel_pcgrl.rewards.own import has_own_reward
from rlkernel_pcgrl.rules import notation
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.prefab import Prefab
from rlkernel_pcgrl.rules.statistics import Function
from rlkernel_pcgrl.rules.tiles import FREE
from rlkernel_pcgrl.style.windows import Distribution, share_copied

SHIPPED = Path(__file__).with_name("shipped")
"""The folder of the policy that ``pcgrl/meta`` trains. ``tools/ship_policy.py`` rebuilds it."""
_MAPS_AS_EXAMPLES = 20
_MEASURED_SIDE = 4
_DRAFTS_AT_ONCE = 2
_DRAFT_EDITS = 200
"""If moving items does not meet the goals soon, the terrain is at fault, and a draft is cheap."""


@attrs.frozen(kw_only=True)
class StyledTask(StartMapsTask):
    """Make levels in the style of a game's examples, or furnish maps of your own."""

    reward_batch: ClassVar = StyledBatch
    unedited: ClassVar = "WFC alone"
    judged_by_time: ClassVar = True

    edits_per_cell: float = attrs.field(default=0.4, validator=gt(0))
    """An episode may try this many edits for each cell. A level under 640 cells counts as 640."""
    polishing_edits: int = attrs.field(default=48, validator=ge(0))
    """With the reward taste, the edits that are tried for it once a level meets its goals."""
    editable: Sequence[str] | None = attrs.field(
        default=None, validator=optional(attrs.validators.min_len(1))
    )
    """The tiles of start_maps that may change. By default items are put on any plain ground."""
    observation: Literal["general", "specific"] | None = None
    """The policy's inputs. By default general, unless a reward, goal or plane is your own code."""
    pretrained: bool = True
    """Start from the shipped policy, if the inputs are general. Not with SAC or trainer.hidden."""

    def __attrs_post_init__(self) -> None:
        if self.editable and not self.start_maps:
            raise rlkernel.InputError("editable tiles need start maps")
        if self.start_maps and (self.width or self.height or self.sizes):
            raise rlkernel.InputError("start maps have their own sizes, so set no other")

    @functools.cached_property
    def _editable(self) -> tuple[int, ...]:
        legend, items = self.rules.legend, self.rules.items
        if self.editable:
            return legend.indices(self.editable)
        return tuple(tile for tile in legend.grounds if tile not in items)

    @functools.cached_property
    def blueprint(self) -> Blueprint:
        game = self.rules
        examples = self.without_held_out(game.example_levels)
        examples = examples or self.without_held_out(self.own_maps)[:_MAPS_AS_EXAMPLES]
        if not examples:
            raise rlkernel.InputError(
                "the game names no examples to learn a style from; add `examples: [FILE]` to it, "
                "give env.start_maps, or train pcgrl/custom, which needs neither"
            )
        if min(min(each.shape) for each in examples) < notation.SIDES[0]:
            raise rlkernel.InputError(
                f"an example must be {notation.SIDES[0]} tiles a side or more"
            )
        present = {t for each in examples for t in np.unique(game.terrain_under(each)).tolist()}
        tiles = [tile for tile in range(len(game.tiles)) if tile in present]
        if self.start_maps:
            tiles = [tile for tile in tiles if self.editable and tile in self._editable]
        return Blueprint(game, examples, tiles)

    @property
    def general_inputs(self) -> bool:
        return self.observation != "specific"

    @functools.cached_property
    def features(self) -> Features:
        return self._features(self.blueprint)

    def _features(self, blueprint: Blueprint) -> Features:
        kind = general.GeneralFeatures if self.general_inputs else specific.SpecificFeatures
        return kind(blueprint)

    @functools.cached_property
    def _for_drafts(self) -> tuple[Blueprint, Features] | None:
        """What episodes need to furnish drafts, if generated levels are to begin as those."""
        # A policy with specific inputs may have learnt to shape the terrain for a user's reward.
        if self.start_maps or not self.general_inputs or not drafts.suit(self.blueprint):
            return None
        fixed = attrs.evolve(self.blueprint, writable=[])
        return fixed, self._features(fixed)

    def for_run(self, run: rlkernel.Run) -> Self:
        if not self.observation and run.training and run.step == 0 and self._has_own_code(run):
            return attrs.evolve(self, observation="specific").for_run(run)
        return super().for_run(run)

    def _has_own_code(self, run: rlkernel.Run) -> bool:
        """Whether a reward, a goal or a plane is the user's, which general inputs cannot show."""
        game = self.rules
        return (
            has_own_reward(run)
            or any(isinstance(goal.of, Function | None) for goal in game.goals)
            or type(game).planes is not Game.planes
        )

    def for_policy(self, policy: StoredPolicy) -> Self:
        if policy.general_inputs == self.general_inputs:
            return self
        return attrs.evolve(self, observation="general" if policy.general_inputs else "specific")

    def start(
        self, sketches: Levels, rng: np.random.Generator, targets: Sequence[Ranges] = ()
    ) -> StyledEpisodes:
        bounds = self.draw_bounds(sketches, rng, targets)
        pinned = ~np.isin(sketches, self._editable) if self.start_maps else sketches != FREE
        sketches, pinned = prefabs.stamped(self.rules, sketches, pinned, bounds, rng)
        return self._episodes(self.blueprint, self.features, sketches, pinned, bounds, rng)

    def _episodes(
        self,
        blueprint: Blueprint,
        features: Features,
        maps: Levels,
        pinned: Flags,
        bounds: Ints,
        rng: np.random.Generator,
    ) -> StyledEpisodes:
        limit = max(1, round(self.edits_per_cell * max(maps[0].size, LEAST_CELLS)))
        episodes = StyledEpisodes.start(
            blueprint, features, maps, pinned, bounds, self.start_stats, limit, rng
        )
        episodes.polish = self.polish
        return episodes

    def attempt(
        self,
        sketches: Sequence[Levels],
        rng: np.random.Generator,
        targets: Sequence[Ranges],
        generate: LevelGenerator,
    ) -> Iterator[tuple[Levels, Rollout]]:
        if not self._for_drafts:
            yield from super().attempt(sketches, rng, targets, generate)
            return
        for sketch, ranges in zip(sketches, targets, strict=True):
            draft = drafts.Draft.of(self.blueprint, sketch, rng)
            maps = draft.level[None]
            bounds = self.draw_bounds(maps, rng, [ranges])
            start = self._episodes(*self._for_drafts, maps, draft.pinned[None], bounds, rng)
            start.step_limit = min(start.step_limit, _DRAFT_EDITS)
            yield start.levels, draft.finished(generate(start), rng)

    def attempts_at_once(self, cells: int) -> int:
        return _DRAFTS_AT_ONCE if self._for_drafts else super().attempts_at_once(cells)

    def shipped_policy(self) -> StoredPolicy | None:
        return StoredPolicy.read(SHIPPED) if self.pretrained and self.general_inputs else None

    def baselines(self) -> dict[str, Baseline]:
        return super().baselines() | {"search": Baseline(search)}

    def generator(self, policy: StoredPolicy, rng: np.random.Generator | None) -> LevelGenerator:
        if not policy.general_inputs:  # The least costly of several edits may not suit its rewards.
            return super().generator(policy, rng)
        actor = self.actor(policy, rng)
        return lambda start: play(
            start.with_patience(), lambda now: actor.several(now.observe(), now.edits_at_once)
        )

    def has_pockets(self, levels: Levels) -> Flags:
        game = self.rules
        is_drawn = self.start_maps or any(isinstance(each, Prefab) for each in game.statistics)
        if is_drawn or not self.blueprint.is_one_region:  # What is drawn may be sealed on purpose.
            return super().has_pockets(levels)
        terrain = np.array([game.terrain_under(level) for level in levels])
        return game.grid(terrain).regions(game.legend.passable) > 1

    @functools.cached_property
    def layout(self) -> Layout:
        if self.general_inputs:
            sizes = {"channels": general.CHANNELS, "level_inputs": general.LEVEL_INPUTS}
            return Layout("candidates", {"groups": GROUPS, **sizes})
        sample = self.start(self.sketches("train")[0][None], np.random.default_rng(0))
        inputs = sample.observe().shape[1]
        assert sample.planes is not None
        channels = specific.HEAD + len(self.rules.tiles) + 2 * sample.planes.shape[3]
        sizes = {"channels": channels, "level_inputs": inputs - sum(GROUPS) * channels}
        return Layout("candidates", {"groups": GROUPS, **sizes})

    @functools.cached_property
    def variety(self) -> float:
        if self.start_maps:
            return 0
        counts = np.bincount(np.concatenate([each.ravel() for each in self.blueprint.terrains]))
        return min(1, 2 * (1 - float(np.square(counts / counts.sum()).sum())))

    def measures(self, rollouts: Mapping[str, Sequence[Rollout]]) -> list[rlkernel.Result]:
        examples = self.blueprint.terrain.mirrored(self.blueprint.terrains)
        style = Distribution.of(examples, _MEASURED_SIDE)
        rows = []
        for name, each in rollouts.items():
            made = [self.rules.terrain_under(level) for part in each for level in part.levels]
            distance, copied = round(style.distance(made), 3), share_copied(made, examples)
            rows.append(rlkernel.Result(name, "style distance", distance, better="lower"))
            rows.append(rlkernel.Result(name, "copied", copied, percent=True, better="lower"))
        return rows + super().measures(rollouts)
