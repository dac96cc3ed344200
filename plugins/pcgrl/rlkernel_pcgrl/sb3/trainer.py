"""The SB3 trainer. One update is one iteration of ``model.learn``: a rollout, then training."""

import contextlib
import copy
import gc
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import torch

import rlkernel
import rlkernel.torch
from rlkernel_pcgrl.envs.core import seeds
from rlkernel_pcgrl.envs.core.rollouts import PolicyFn
from rlkernel_pcgrl.envs.core.task import LevelTask
from rlkernel_pcgrl.evaluation.levels import LevelEvaluator
from rlkernel_pcgrl.evaluation.returns import ReturnEvaluator
from rlkernel_pcgrl.formats.writing import write_levels
from rlkernel_pcgrl.generation.request import Request
from rlkernel_pcgrl.generation.sampler import LevelSampler
from rlkernel_pcgrl.policies.stored import FILE, StoredPolicy
from rlkernel_pcgrl.sb3 import checkpoints, devices, models, tuned, warm_start
from rlkernel_pcgrl.sb3.algorithms.base import Algorithm
from rlkernel_pcgrl.sb3.algorithms.off_policy import OffPolicy
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters
from rlkernel_pcgrl.sb3.vec_env import VecEnvAdapter, make_vector

_METRIC_NAMES = {"train/learning_rate": "learning_rate"}
_TUNED_FILE = "tuned.json"
"""A run keeps the tuned values that it began with, when a release changes them."""
_TRAINING_FILE, _PROGRESS_FILE = "training.pt", "in_progress.pt"
_INITIAL_FOLDER = "initial"
_MIN_EPISODES = 8
_FINE_TUNING_RATE = 1e-3


class Sb3Trainer:
    """Trains with one of ``algorithms/``, one update at a time."""

    def __init__(self, options: Hyperparameters, run: rlkernel.Run) -> None:
        env = run.config.env.instance if run.config.env else None
        self.run, self.task = run, env if isinstance(env, LevelTask) else None
        if run.training:
            self._split_start_maps()
        self.given, self.tuned = options, tuned.values(options, self.task)
        is_new = run.training and run.step == 0
        if shipped := is_new and self._shipped_policy():
            self.tuned["learning_rate"] = _FINE_TUNING_RATE
        self.options = tuned.fill(options, self.tuned)
        self.halvings = 0
        self._also_normalized: list[str] = []
        self._is_gaussian = False
        self._initial: StoredPolicy | None = None
        """The policy of a warm start, which the closing table calls untrained."""
        if self.task:
            self.next_command = "rlkernel pcgrl generate {directory} -n 24 --out levels.png"
        self._build()
        if is_new:
            if options.initial_weights:
                self._start_from(warm_start.read(options.initial_weights), options.initial_weights)
            elif shipped:
                run.log.info("pretrained", message="Starting from the shipped policy")
                self._start_from(shipped, Path(FILE))
            self._log_settings()

    def _shipped_policy(self) -> StoredPolicy | None:
        """Return the task's policy to start from. SAC's new critics would only unteach it."""
        if self.given.initial_weights or self.given.hidden or self.given.algorithm == "sac":
            return None
        return self.task.shipped_policy() if self.task else None

    def _start_from(self, policy: StoredPolicy, source: Path) -> None:
        self._adopt(policy)
        warm_start.load(self.model, policy, source)
        self._initial = copy.deepcopy(self.stored_policy)

    def _split_start_maps(self) -> None:
        self.task = self.task and self.task.for_run(self.run)

    @property
    def stored_policy(self) -> StoredPolicy:
        return checkpoints.stored_policy(self.model, self.task)

    def _adopt(self, policy: StoredPolicy) -> None:
        """Take a stored policy's layer widths, inputs and actions, and rebuild if they differ."""
        own, before = self.stored_policy, (self.options, self.task, self._also_normalized)
        self._is_gaussian = policy.is_gaussian and self.options.algorithm == "sac"
        if policy.hidden not in ([], own.hidden):
            self.given = attrs.evolve(self.given, hidden=policy.hidden)
        self.options = tuned.fill(self.given, self.tuned)
        self.task = self.task and self.task.for_policy(policy)
        if policy.normalized != own.normalized:
            self._also_normalized = policy.normalized
        after = self.options, self.task, self._also_normalized
        if after != before or self._is_gaussian != own.is_gaussian:
            self._rebuild(self.halvings)

    @property
    def evaluator(self) -> LevelEvaluator | ReturnEvaluator:
        if self.task:
            return LevelEvaluator(self.run, self.task)
        return ReturnEvaluator(self.run, lambda count: make_vector(self.run, count))

    def _log_settings(self) -> None:
        given = self.given
        for name in sorted(tuned.inapplicable(given.algorithm)):
            if getattr(given, name) is not None:
                message = f"{given.algorithm.upper()} has no {name}, so that setting is ignored"
                self.run.log.info("ignored_option", message=message)
        normalizer = self.model.get_vec_normalize_env()
        if normalizer and given.normalize != "rewards" and not normalizer.norm_obs:
            message = (
                "This policy reads exact values and scales its own inputs, "
                "so observations are not normalised"
            )
            self.run.log.info("ignored_option", message=message)
        self.run.log.info(
            "settings", **attrs.asdict(self.options, filter=lambda field, _: field.init)
        )

    def _build(self) -> None:
        options, run = self.options, self.run
        assert options.n_envs is not None
        count = max(1, options.n_envs >> self.halvings) if run.training else 2
        if options.batch_size:
            options = attrs.evolve(options, batch_size=max(2, options.batch_size >> self.halvings))
        seed = (
            run.seed if not self.halvings else rlkernel.derive_seed(run.seed, self.halvings) % 2**32
        )
        self.adapter = VecEnvAdapter(
            make_vector(run, count, self.task),
            continuous=self._is_gaussian,
            levels=self.task is not None,
        )
        self._choose_device()
        with self._torch():
            self.model = models.build(
                options, self.adapter, self.task, seed, run.device, self._also_normalized
            )
        if run.rank:  # The same weights as rank 0, and other envs and actions.
            self.model.set_random_seed(rlkernel.derive_seed(seed, self.halvings, run.rank) % 2**32)
        self.model.begin(run, options)

    def _choose_device(self) -> None:
        run, space = self.run, self.adapter.observation_space
        if reason := devices.reason_for_cpu(run.config.device, run.device, self.options, space):
            if run.training:
                message = f"Using cpu in place of {run.device}: {reason}"
                run.log.info("device", message=message, device="cpu")
            run.device = "cpu"  # Where a user's loss terms will find the batch.

    @contextlib.contextmanager
    def _torch(self) -> Iterator[None]:
        # Checking each distribution's arguments costs a tenth of an update; we check the weights.
        checking = torch.distributions.Distribution._validate_args
        torch.distributions.Distribution.set_default_validate_args(False)
        try:
            with rlkernel.torch.threads(self.options.threads):
                yield
        finally:
            torch.distributions.Distribution.set_default_validate_args(checking)

    def update(self) -> int:
        before = self.model.num_timesteps
        with self._torch():
            metrics = self.model.update()
            weights = torch.nn.utils.parameters_to_vector(self.model.policy.parameters())
            if not weights.isfinite().all():
                raise rlkernel.RunError(
                    "the policy's weights are no longer finite; lower trainer.learning_rate"
                )
        for name, value in metrics.items():
            self.run.record(_METRIC_NAMES.get(name, name), value)
        if self.adapter.finished:
            reward, length = np.mean(self.adapter.finished, axis=0)
            self.run.record("episodes/reward", reward)
            self.run.record("episodes/length", length)
            self.run.record("episodes/count", len(self.adapter.finished))
            self.run.show("return", f"return {reward:.4g}")
            self.adapter.finished.clear()
        return self.model.num_timesteps - before

    def policy_fn(self, model: Algorithm | None = None) -> PolicyFn:
        """Return a function from raw observations to env actions, by default the trained one."""
        model = model or self.model
        normalizer, policy = model.get_vec_normalize_env(), model.policy

        def act(observations: Any) -> Any:
            seen = normalizer.normalize_obs(observations) if normalizer else observations
            with self._torch():
                actions, _ = policy.predict(seen, deterministic=self.options.deterministic)
            return self.adapter.decode(actions)

        return act

    @property
    def _episodes(self) -> int:
        return self.options.episodes or max(self.evaluator.default_episodes, _MIN_EPISODES)

    def validate(self) -> float:
        self._split_start_maps()
        count = max(-(-self._episodes // 4), min(self._episodes, _MIN_EPISODES))
        returns, lengths = self.evaluator.episodes(self.policy_fn(), count, seeds.VALIDATION)
        self.run.record("length", lengths.mean())
        return float(returns.mean())

    def evaluate(self) -> list[rlkernel.Result]:
        self._split_start_maps()
        pair, evaluator = {"untrained": self._untrained(), "trained": self.model}, self.evaluator
        policies = {name: self.policy_fn(model) for name, model in pair.items()}
        if isinstance(evaluator, ReturnEvaluator):
            return evaluator.evaluate(policies, self._episodes)
        rng = None if self.options.deterministic else rlkernel.derive_rng(seeds.EVALUATION, 1)
        generators = {
            name: evaluator.task.generator(checkpoints.stored_policy(model, self.task), rng)
            for name, model in pair.items()
        }
        return evaluator.evaluate(policies, generators, self._episodes)

    def _untrained(self) -> Algorithm:
        """Return the warm start, or else a random policy, which is the same for every seed."""
        normalize, also = self.options.normalize, self._also_normalized
        if not self._initial:
            normalize, also = None, []
        options = attrs.evolve(self.options, normalize=normalize, buffer_size=1)
        with self._torch():
            model = models.build(options, self.adapter, self.task, 0, self.run.device, also)
        if self._initial:
            checkpoints.load_policy(model, self._initial)
        return model

    def shrink(self) -> bool:
        """Halve the envs and the minibatch, or SAC's replay buffer."""
        if isinstance(self.model, OffPolicy):
            return self.model.halve_replay_buffer()
        if self.model.n_envs < 2 or self.model.n_envs // 2 * (self.options.n_steps or 0) < 2:
            return False
        policy, training = self.stored_policy, self.model.training_state()
        self._rebuild(self.halvings + 1)
        checkpoints.load_policy(self.model, policy)
        self.model.load_training_state(training)
        return True

    def _rebuild(self, halvings: int) -> None:
        self.adapter.close()
        del self.model, self.adapter
        gc.collect()  # The model and its callback hold each other, and the rollout with them.
        self.halvings = halvings
        self._build()

    def save(self, directory: Path) -> None:
        self.stored_policy.write(directory)
        if self._initial:
            (directory / _INITIAL_FOLDER).mkdir()
            self._initial.write(directory / _INITIAL_FOLDER)
        (directory / _TUNED_FILE).write_text(json.dumps(self.tuned), "utf-8")
        checkpoints.write(directory / _TRAINING_FILE, self.model.training_state())
        normalizer = self.model.get_vec_normalize_env()
        save_env = getattr(self.adapter.vector, "save_state", None)
        progress = self.model.experience() | {
            "halvings": self.halvings,
            "rank": self.run.rank,
            "env": save_env and save_env(),
            "last": self.model.last_step,
            "tallies": [self.adapter.returns, self.adapter.lengths],
            "discounted": normalizer and normalizer.returns,
        }
        checkpoints.write(directory / _PROGRESS_FILE, progress)

    def load(self, directory: Path) -> None:
        self.tuned = json.loads((directory / _TUNED_FILE).read_bytes())
        self._adopt(policy := StoredPolicy.read(directory))
        initial = directory / _INITIAL_FOLDER
        self._initial = StoredPolicy.read(initial) if initial.is_dir() else None
        if self.run.training:
            self._load_progress(checkpoints.read(directory / _PROGRESS_FILE))
        misfit = "the checkpoint does not fit this config; drop the overrides of env and trainer"
        if policy.normalized != self.stored_policy.normalized:
            raise rlkernel.InputError(misfit)
        try:
            checkpoints.load_policy(self.model, policy)
        except RuntimeError:
            raise rlkernel.InputError(misfit) from None
        self.model.load_training_state(checkpoints.read(directory / _TRAINING_FILE))

    def _load_progress(self, progress: dict[str, Any]) -> None:
        if progress["halvings"] != self.halvings:
            self._rebuild(progress["halvings"])
        if progress["rank"] != self.run.rank:
            return  # A rank that has just joined is given rank 0's folder, and keeps its own envs.
        self.model.load_experience(progress)
        if progress["env"] is None:
            message = "this env has no save_state to restore, so its episodes start afresh"
            self.run.log.warning("inexact_resume", message=message)
            return
        self.adapter.vector.load_state(progress["env"])  # type: ignore[attr-defined]
        self.model.last_step = progress["last"]
        self.adapter.returns, self.adapter.lengths = progress["tallies"]
        if normalizer := self.model.get_vec_normalize_env():
            normalizer.returns = progress["discounted"]

    def export(self, directory: Path) -> None:
        policy = self.stored_policy
        # SB3 saves every attribute.
        vars(self.model).update(
            clip_inputs=policy.clip_inputs, general_inputs=policy.general_inputs
        )
        self.model.save(directory / "model.zip")
        if normalizer := self.model.get_vec_normalize_env():
            normalizer.save(str(directory / "vecnormalize.pkl"))
        if self.task:
            request, count = Request.unconstrained(self.task), min(24, self._episodes)
            sampler = LevelSampler.of_policy(request, policy, 0, self.options.deterministic)
            sampler.batch = count
            levels = sampler.take(count, raw=True)
            for name in ("levels.png", "levels.jsonl"):
                write_levels(levels, directory / name)
