"""The env component ``gymnasium``: any registered env."""

import copy
import functools
import re
from typing import Any, ClassVar

import attrs
import gymnasium
import numpy as np

import rlkernel
from rlkernel_pcgrl.batch import StepBatch
from rlkernel_pcgrl.envs.registered.replay import ReplayableVector


@attrs.frozen
class Wrapper:
    name: str
    """A class in gymnasium.wrappers, or module:Class."""
    kwargs: dict[str, Any] = attrs.Factory(dict)

    def apply(self, env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
        known = [name for name in gymnasium.wrappers.__all__ if name[0].isupper()]
        if ":" not in self.name and self.name not in known:
            hint = rlkernel.suggest(self.name, known)
            raise rlkernel.InputError(f"env.wrappers: Gymnasium has no {self.name!r}; {hint}")
        if ":" in self.name:
            cls = rlkernel.import_code(self.name)
        else:
            cls = getattr(gymnasium.wrappers, self.name)
        wrapped: gymnasium.Env[Any, Any] = cls(env, **self.kwargs)
        return wrapped


@attrs.frozen(kw_only=True)
class Registered:
    """Any env that is registered with Gymnasium. It keeps its own reward."""

    reward_batch: ClassVar = StepBatch

    id: str
    """As for gymnasium.make: CartPole-v1, or module:Env-v0 to import its package first."""
    kwargs: dict[str, Any] = attrs.Factory(dict)
    """Passed to gymnasium.make."""
    wrappers: list[str | Wrapper] = attrs.Factory(list)
    """Innermost first, as in [FlattenObservation, {name: TimeLimit, kwargs: {...}}]."""
    subprocesses: bool = attrs.field(default=False, metadata=rlkernel.ADJUSTABLE)
    """Give each env a process of its own, which pays when a step takes a millisecond or more."""

    @property
    def imports(self) -> list[str]:
        """The code that needs ``--trust``: unknown packages, and any that is given text arguments.

        Text may be a path to run or write to. Gymnasium's own code is safe with numbers, and
        our envs import only through the kernel, which checks for itself.
        """
        spec = gymnasium.registry.get(self.id)
        package = re.split("[.:]", str(spec.entry_point))[0] if spec else None
        known = package == "rlkernel_pcgrl" or (
            package == "gymnasium" and _only_numbers(self.kwargs)
        )
        needing = [self.id] if ":" in self.id or (self.kwargs and not known) else []
        return needing + [
            w.name for w in self._wrappers if ":" in w.name or not _only_numbers(w.kwargs)
        ]

    @property
    def _wrappers(self) -> list[Wrapper]:
        return [Wrapper(each) if isinstance(each, str) else each for each in self.wrappers]

    def make_one(self) -> gymnasium.Env[Any, Any]:
        try:
            env = gymnasium.make(self.id, **self.kwargs)
            for wrapper in self._wrappers:
                env = wrapper.apply(env)
        except (gymnasium.error.Error, ImportError, AttributeError, TypeError, ValueError) as error:
            raise rlkernel.InputError(f"env: {self.id} cannot be made: {error}") from error
        return env

    @rlkernel.hookimpl
    def make_env(self, run: rlkernel.Run, count: int) -> Any:
        vector = ReplayableVector(
            [functools.partial(Registered.make_one, self)] * count, self.subprocesses
        )
        return _AddRewards(vector, run) if run.config.rewards else vector


def _only_numbers(value: object) -> bool:
    """Whether a value holds nothing but numbers and flags."""
    if isinstance(value, dict | list):
        return all(map(_only_numbers, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float | None)


class _AddRewards(gymnasium.vector.VectorWrapper):
    """Adds the run's rewards to the env's own."""

    env: ReplayableVector

    def __init__(self, env: ReplayableVector, run: rlkernel.Run) -> None:
        super().__init__(env)
        self._run = run
        self._previous: Any = None

    def reset(self, **arguments: Any) -> Any:
        self._previous, info = self.env.reset(**arguments)
        return self._previous, info

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        ended, final = terminated | truncated, copy.deepcopy(observations)
        for row in np.flatnonzero(ended):
            if isinstance(final, dict):
                for key, part in info["final_obs"][row].items():
                    final[key][row] = part
            else:
                final[row] = info["final_obs"][row]
        batch = StepBatch(
            observations=final,
            previous_observations=self._previous,
            env_rewards=rewards,
            ended=ended,
            actions=actions,
        )
        self._previous = observations
        return observations, rewards + self._run.reward(batch), terminated, truncated, info

    def save_state(self) -> dict[str, Any]:
        return self.env.save_state() | {"previous": self._previous}

    def load_state(self, state: dict[str, Any]) -> None:
        self.env.load_state(state)
        self._previous = state["previous"]
