"""Exact resume for envs that cannot save their state, by replaying their actions."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from rlkernel_pcgrl.envs.core import seeds


class Replayable(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Seeds every episode, so that its seed and its actions so far are the env's whole state."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self._seed, self._episode = 0, 0
        self._actions: list[Any] = []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._seed, self._episode = (self._seed, self._episode + 1) if seed is None else (seed, 0)
        self._actions = []
        return self.env.reset(seed=seeds.for_any_env(self._seed, self._episode), options=options)

    def step(self, action: Any) -> Any:
        self._actions.append(copy.deepcopy(action))
        return self.env.step(action)

    @property
    def history(self) -> dict[str, Any]:
        return {"seed": self._seed, "episode": self._episode, "actions": np.array(self._actions)}

    def replay(self, histories: Sequence[dict[str, Any]]) -> None:
        """Replay the history with this env's seed. A vector env sends all histories to each env."""
        (history,) = (each for each in histories if each["seed"] == self._seed)
        self._episode = history["episode"] - 1
        self.reset()
        for action in history["actions"]:
            self.step(action)


class ReplayableVector(gymnasium.vector.VectorWrapper):
    """A vector of single envs, in this process or in subprocesses, whose state can be saved."""

    env: Any

    def __init__(
        self, makers: Sequence[Callable[[], gymnasium.Env[Any, Any]]], subprocesses: bool = False
    ) -> None:
        wrapped: list[Any] = [lambda make=make: Replayable(make()) for make in makers]
        mode = AutoresetMode.SAME_STEP
        vector: VectorEnv[Any, Any, Any]
        if subprocesses:
            vector = AsyncVectorEnv(wrapped, context="spawn", worker=_worker, autoreset_mode=mode)
        else:
            vector = SyncVectorEnv(wrapped, autoreset_mode=mode)
        super().__init__(vector)

    def save_state(self) -> dict[str, Any]:
        return {"histories": list(self.env.get_attr("history"))}

    def load_state(self, state: dict[str, Any]) -> None:
        histories = state["histories"]
        self.env.reset(seed=[history["seed"] for history in histories])
        self.env.call("replay", histories)


def _worker(*arguments: Any) -> None:
    """Run Gymnasium's worker with Ctrl-C ignored, so that the update can finish."""
    import signal

    from gymnasium.vector.async_vector_env import _async_worker

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _async_worker(*arguments)
