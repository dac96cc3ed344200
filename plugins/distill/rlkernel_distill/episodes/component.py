"""The env component ``tools``."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
from attrs.validators import gt

import rlkernel
from rlkernel_distill.episodes.environment import Environment, Tool
from rlkernel_distill.episodes.house import House
from rlkernel_distill.modules.module import SAMPLES


@attrs.define(kw_only=True)
class Tools:
    """Tools for a language model to call, over several turns. By default, a small house's."""

    factory: rlkernel.CodeName | None = None
    """FILE.py:NAME of a class with `reset`, whose other public methods are tools, as in TRL."""
    functions: list[rlkernel.CodeName] | rlkernel.CodeName = attrs.Factory(list)
    """Plain functions as tools: FILE.py:NAME, FILE.py for all its public ones, or a list."""
    max_turns: int = attrs.field(default=8, validator=gt(0), metadata=rlkernel.ADJUSTABLE)
    """The most messages that the model writes in an episode."""
    success_reward: float = 1.0
    """An episode is a success if its total reward is at least this."""
    _made: list[Environment] = attrs.field(init=False, factory=list)

    @property
    def imports(self) -> list[str]:
        return [*filter(None, [self.factory]), *self._function_names]

    @property
    def sample(self) -> Path | None:
        """The jobs to use when ``trainer.data`` is not set."""
        return None if self.imports else SAMPLES / "house.jsonl"

    @property
    def examples(self) -> Path | None:
        """The worked conversations that go with those jobs."""
        return None if self.imports else SAMPLES / "house-examples.jsonl"

    @rlkernel.hookimpl
    def make_env(self, count: int) -> list[Environment]:
        """As in TRL, instances are made once and reset often: making one may start a program."""
        if len(self._made) < count:
            factory = self._factory()
            functions = [tool for name in self._function_names for tool in _functions(name)]
            made = (Environment.of(factory(), functions) for _ in range(len(self._made), count))
            self._made.extend(made)
        return self._made[:count]

    @property
    def _function_names(self) -> list[str]:
        return [self.functions] if isinstance(self.functions, str) else list(self.functions)

    def _factory(self) -> Callable[[], Any]:
        if self.factory is None:
            return type(None) if self.functions else House
        if not callable(found := rlkernel.import_code(self.factory)):
            raise rlkernel.InputError(
                f"env.factory: {self.factory} is not a class; name one, as in house.py:House"
            )
        factory: Callable[[], Any] = found
        return factory


def _functions(name: str) -> list[Tool]:
    found = rlkernel.import_code(name)
    if inspect.ismodule(found):
        public = (each for key, each in vars(found).items() if not key.startswith("_"))
        return [f for f in public if inspect.isfunction(f) and f.__module__ == found.__name__]
    if not inspect.isroutine(found):
        raise rlkernel.InputError(f"env.functions: {name} is not a function")
    return [found]
