"""The SB3 trainer. One update is one iteration of ``model.learn``: a rollout, then training."""

import contextlib
import gc
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import torch
from stable_baselines3 import SAC

import rlkernel
import rlkernel.torch
from rlkernel_pcgrl.envs.core import seeds
from rlkernel_pcgrl.envs.core.rollouts import PolicyFn, compile_kernels
from rlkernel_pcgrl.envs.core.task import CandidateSpec
from rlkernel_pcgrl.envs.tiles import scaling
from rlkernel_pcgrl.envs.tiles.options import LevelSpec, TaskSpec
from rlkernel_pcgrl.evaluation.levels import CandidateEvaluator
from rlkernel_pcgrl.evaluation.returns import ReturnEvaluator
from rlkernel_pcgrl.evaluation.tiles import LevelEvaluator
from rlkernel_pcgrl.formats.writing import write_levels
from rlkernel_pcgrl.generation.request import Request
from rlkernel_pcgrl.generation.sampler import LevelSampler
from rlkernel_pcgrl.sb3 import checkpoints, devices, models, tuned, warm_start
from rlkernel_pcgrl.sb3.distributed import averaging_gradients
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters
from rlkernel_pcgrl.sb3.losses import with_losses
from rlkernel_pcgrl.sb3.vec_env import VecEnvAdapter, make_vector

_METRIC_NAMES = {"train/learning_rate": "learning_rate"}
_TUNED_FILE = "tuned.json"
"""A run keeps the tuned values that it began with, when a release changes them."""
_VERSION_FILE = "version.json"
_VERSION = 3
"""A run keeps the version that it began with. Version 1, which has no file, gives every env wide
seeds, and normalises action masks and images. Versions 1 and 2 have no ``_MIN_EPISODES``."""
_MIN_EPISODES = 8


class Sb3Trainer:
    """Trains with Stable-Baselines3's PPO, A2C or SAC, one update at a time.

    The papers are arXiv 1707.06347 (PPO), 1602.01783 (A2C) and 1801.01290 (SAC).
    """

    def __init__(self, options: Hyperparameters, run: rlkernel.Run) -> None:
        env = run.config.env.instance if run.config.env else None
        self.run, self.task = run, env if isinstance(env, LevelSpec) else None
        if run.training:  # Generating needs no split, and so takes any start maps.
            self._split_start_maps()
        self.given, self.tuned = options, tuned.values(options, self.task)
        self.options = tuned.fill(options, self.tuned)
        self.halvings, self.version = 0, _VERSION
        self._given_task = self.task
        self._set_input_version(scaling.LATEST_VERSION)
        if self.task:
            self.next_command = "rlkernel pcgrl generate {directory} -n 24 --out levels.png"
        if isinstance(self.task, TaskSpec):
            compile_kernels(self.task, observations=True)
        self._build()
        if run.training and run.step == 0:
            if options.initial_weights:
                self._warm_start(warm_start.read(options.initial_weights))
            self._log_settings()

    def _split_start_maps(self) -> None:
        if isinstance(self.task, CandidateSpec):
            self.task = self.task.split_by(self.run)

    def _warm_start(self, stored: warm_start.StoredPolicy) -> None:
        if self._adopt(stored.weights, stored.input_version):
            self._rebuild(self.halvings)
        warm_start.load(self.model, stored, self.run)

    def _adopt(self, weights: Any, input_version: Any) -> bool:
        """Take a stored policy's layer widths and inputs. Return if the model must be rebuilt."""
        hidden = warm_start.hidden_widths(weights)
        is_resized = hidden not in ([], warm_start.hidden_widths(self.model.policy.state_dict()))
        if is_resized:
            self.given = attrs.evolve(self.given, hidden=hidden)
            self.options = attrs.evolve(self.options, hidden=hidden)
        return self._set_input_version(input_version) or is_resized

    def _set_input_version(self, version: Any) -> bool:
        """Give the task a policy's inputs, unless the config names some. Return if they changed."""
        given, task = self._given_task, self.task
        if not (isinstance(given, TaskSpec) and isinstance(task, TaskSpec)):
            return False
        if given.input_version or task.input_version == version:
            return False
        self.task = attrs.evolve(given, input_version=version)
        return True

    @property
    def evaluator(self) -> LevelEvaluator | CandidateEvaluator | ReturnEvaluator:
        if isinstance(self.task, CandidateSpec):
            return CandidateEvaluator(self.run, self.task)
        if isinstance(self.task, TaskSpec):
            return LevelEvaluator(self.run, self.task)
        return ReturnEvaluator(
            self.run, lambda count: make_vector(self.run, count), self._seed_bits
        )

    @property
    def _seed_bits(self) -> int:
        return seeds.WIDE_BITS if self.task or self.version == 1 else seeds.ENV_BITS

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
            continuous=options.algorithm == "sac",
            seed_bits=self._seed_bits,
        )
        self._choose_device()
        with self._torch():
            self.model = models.build(
                options, self.adapter, self.task, seed, run.device, normalize_all=self.version == 1
            )
        if run.rank:  # The same weights as rank 0, and other envs and actions.
            self.model.set_random_seed(rlkernel.derive_seed(seed, self.halvings, run.rank) % 2**32)
        _, self._callback = self.model._setup_learn(1 << 62)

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
            self._collect_rollout()
            with averaging_gradients(self.model, self.run):
                self._train()
            weights = torch.nn.utils.parameters_to_vector(self.model.policy.parameters())
            if not weights.isfinite().all():
                raise rlkernel.RunError(
                    "the policy's weights are no longer finite; lower trainer.learning_rate"
                )
        for name, value in self.model.logger.name_to_value.items():
            self.run.record(_METRIC_NAMES.get(name, name), value)
        self.model.logger.dump()
        if self.adapter.finished:
            reward, length = np.mean(self.adapter.finished, axis=0)
            self.run.record("episodes/reward", reward)
            self.run.record("episodes/length", length)
            self.run.record("episodes/count", len(self.adapter.finished))
            self.run.show("return", f"return {reward:.4g}")
            self.adapter.finished.clear()
        return self.model.num_timesteps - before

    def _collect_rollout(self) -> None:
        model = self.model
        assert model.env is not None
        if isinstance(model, SAC):
            assert model.replay_buffer is not None
            frequency: Any = model.train_freq
            model.collect_rollouts(
                model.env,
                self._callback,
                frequency,
                model.replay_buffer,
                learning_starts=model.learning_starts,
            )
        else:
            model.collect_rollouts(model.env, self._callback, model.rollout_buffer, model.n_steps)

    def _train(self) -> None:
        model, options = self.model, self.options
        model._current_progress_remaining = remaining = 1 - self.run.progress
        if isinstance(model, SAC):
            if model.num_timesteps > model.learning_starts:
                model.train(model.gradient_steps, model.batch_size)
            return
        if options.schedule == "linear" and options.ent_coef:
            model.ent_coef = options.ent_coef * remaining
        with with_losses(model.policy, self.run):
            model.train()

    def policy_fn(self, policy: Any = None) -> PolicyFn:
        """Return a function from raw observations to env actions.

        It uses the trained policy with its normaliser, or else ``policy`` with none.
        """
        normalizer = None if policy else self.model.get_vec_normalize_env()
        policy = policy or self.model.policy

        def act(observations: Any) -> Any:
            seen = normalizer.normalize_obs(observations) if normalizer else observations
            with self._torch():
                actions, _ = policy.predict(seen, deterministic=self.options.deterministic)
            return self.adapter.decode(actions)

        return act

    @property
    def _min_episodes(self) -> int:
        return _MIN_EPISODES if self.version >= 3 else 1

    @property
    def _episodes(self) -> int:
        return self.options.episodes or max(self.evaluator.default_episodes, self._min_episodes)

    def validate(self) -> float:
        self._split_start_maps()
        count = max(-(-self._episodes // 4), min(self._episodes, self._min_episodes))
        returns, lengths = self.evaluator.episodes(self.policy_fn(), count, seeds.VALIDATION)
        self.run.record("length", lengths.mean())
        return float(returns.mean())

    def evaluate(self) -> list[rlkernel.Result]:
        self._split_start_maps()
        # Of a fixed seed, so that every run is compared with the same untrained policy.
        bare = attrs.evolve(
            self.options, normalize=None, buffer_size=None if self.options.algorithm != "sac" else 1
        )
        with self._torch():
            untrained = models.build(bare, self.adapter, self.task, 0, self.run.device).policy
        return self.evaluator.evaluate(
            {"untrained": self.policy_fn(untrained), "trained": self.policy_fn()}, self._episodes
        )

    def shrink(self) -> bool:
        """Halve the envs and the minibatch, or SAC's replay buffer."""
        if buffer := getattr(self.model, "replay_buffer", None):
            return checkpoints.halve_replay_buffer(buffer)
        if self.model.n_envs < 2 or self.model.n_envs // 2 * (self.options.n_steps or 0) < 2:
            return False
        learned = checkpoints.model_state(self.model)
        self._rebuild(self.halvings + 1)
        checkpoints.load_model_state(self.model, learned)
        return True

    def _rebuild(self, halvings: int) -> None:
        self.adapter.close()
        del self.model, self.adapter, self._callback
        gc.collect()  # The model and its callback hold each other, and the rollout with them.
        self.halvings = halvings
        self._build()

    def save(self, directory: Path) -> None:
        checkpoints.write(directory / checkpoints.MODEL_FILE, checkpoints.model_state(self.model))
        (directory / _TUNED_FILE).write_text(json.dumps(self.tuned), "utf-8")
        (directory / _VERSION_FILE).write_text(json.dumps(self.version), "utf-8")
        own = {"halvings": self.halvings, "rank": self.run.rank}
        state = checkpoints.rollout_state(self.model, self.adapter) | own
        checkpoints.write(directory / "in_progress.pt", state)

    def load(self, directory: Path) -> None:
        self.tuned |= json.loads((directory / _TUNED_FILE).read_bytes())
        learned = checkpoints.read(directory / checkpoints.MODEL_FILE)
        differs = self._adopt(learned["parameters"]["policy"], learned.get(models.INPUT_VERSION, 1))
        options, file = tuned.fill(self.given, self.tuned), directory / _VERSION_FILE
        version = json.loads(file.read_bytes()) if file.exists() else 1
        if differs or (options, version) != (self.options, self.version):
            self.options, self.version = options, version
            self._rebuild(self.halvings)
        if self.run.training:
            state = checkpoints.read(directory / "in_progress.pt")
            if state["halvings"] != self.halvings:
                self._rebuild(state["halvings"])
            # A rank that has just joined is given rank 0's folder, and keeps its own fresh envs.
            own = state["rank"] == self.run.rank
            if own and not checkpoints.load_rollout_state(self.model, self.adapter, state):
                message = "this env has no save_state, so the episodes under way start afresh"
                self.run.log.warning("inexact_resume", message=message)
        try:
            checkpoints.load_model_state(self.model, learned)
        except RuntimeError:
            raise rlkernel.InputError(
                "the checkpoint does not fit this config; drop the overrides of env and trainer"
            ) from None

    def export(self, directory: Path) -> None:
        self.model.save(directory / "model.zip", exclude=["_last_obs", "_last_original_obs"])
        if normalizer := self.model.get_vec_normalize_env():
            normalizer.save(str(directory / "vecnormalize.pkl"))
        if self.task:
            request, count = Request.unconstrained(self.task), min(24, self._episodes)
            sampler = LevelSampler.of_policy(request, self.policy_fn(), seed=0, batch=count)
            levels = sampler.take(count, raw=True)
            for name in ("levels.png", "levels.jsonl"):
                write_levels(levels, directory / name)
