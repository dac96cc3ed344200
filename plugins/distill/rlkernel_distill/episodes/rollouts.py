"""Playing a task's rows in the run's env, and scoring the episodes."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import rlkernel
from rlkernel_distill.answers import Answers
from rlkernel_distill.data import conversations
from rlkernel_distill.data.messages import function_of
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import Record
from rlkernel_distill.data.row_options import TOOLS_PIN
from rlkernel_distill.episodes.component import Tools
from rlkernel_distill.episodes.environment import Environment
from rlkernel_distill.episodes.episode import Episode, Player, play
from rlkernel_distill.episodes.jobs import read_job
from rlkernel_distill.episodes.played import Played, as_batch
from rlkernel_distill.episodes.players import StudentPlayer
from rlkernel_distill.rewards.environment import environment as environment_reward

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair


@attrs.frozen(slots=False)
class Rollouts:
    pair: ModelPair
    env: Tools
    columns: Sequence[str]

    @functools.cached_property
    def schemas(self) -> list[dict[str, Any]]:
        schemas = self._first.schemas
        self.pair.run.pin(TOOLS_PIN, json.dumps(schemas), "the tools of env")
        self.pair.encoder.require_readable_calls(schemas)
        return schemas

    @functools.cached_property
    def rewards(self) -> list[rlkernel.Component[Any]]:
        """The config's and, as in TRL, the environment's own."""
        terms = list(self.pair.run.config.rewards.values())
        own = rlkernel.resolve("rewards", environment_reward.__name__)
        if self._first.has_reward and all(term.use != own.use for term in terms):
            terms.append(own)
        return terms

    def check(self) -> None:
        if not self.rewards:
            raise rlkernel.InputError(
                "episodes need a reward: give the environment a method get_reward, or add one, as "
                "in rewards.task.use=FILE.py:NAME"
            )

    def job(self, record: Record) -> Prompt:
        """A row's prompt, with the env's tools."""
        job = read_job(record)
        if missing := self._first.required_columns - {*self.columns}:
            needed, found = ", ".join(sorted(missing)), ", ".join(self.columns)
            raise record.mistake(f"the environment's reset needs {needed}; found {found}")
        listed = conversations.read_tools(record, "tools")
        self.require_known(record, [function_of(each).get("name") for each in listed])
        return attrs.evolve(job, conversation=attrs.evolve(job.conversation, tools=self.schemas))

    def require_known(self, record: Record, names: Sequence[object]) -> None:
        for name in map(str, names):
            if name not in self._first.tools:
                hint = rlkernel.suggest(name, self._first.tools)
                raise record.mistake(f"env has no tool {name!r}; {hint}")

    def by_student(self, records: Sequence[Record], **settings: Any) -> Played:
        """As ``play``. ``settings`` are those of ``StudentPlayer``: by default it is greedy."""
        settings |= {"model": self.pair.student, "max_new_tokens": self.pair.options.max_new_tokens}
        with self.pair.sampling():
            return self.play(records, lambda: StudentPlayer(**settings))

    def play(self, records: Sequence[Record], make_player: Callable[[], Player]) -> Played:
        """An episode for each row. Each batch is scored before its environments are used again."""
        run, size = self.pair.run, self.pair.limits.sequences
        episodes: list[Episode] = []
        parts = []
        with rlkernel.progress("Playing episodes", len(records)) as phase:
            for start in range(0, len(records), size):
                rows = records[start : start + size]
                numbers = range(start, start + len(rows))
                batch = list(map(self._begin, numbers, rows, run.make_env(len(rows))))
                play(batch, make_player(), self.env.max_turns)
                parts.append(Answers.of(run, as_batch(run, batch, self.columns), of=self.rewards))
                episodes += batch
                phase.advance(len(rows))
        return Played(
            as_batch(run, episodes, self.columns),
            np.concatenate([part.total for part in parts]),
            {k: np.concatenate([part.scores[k] for part in parts]) for k in parts[0].scores},
            np.arange(len(episodes)),
            episodes,
            self.env.success_reward,
        )

    @functools.cached_property
    def _first(self) -> Environment:
        first: Environment = self.pair.run.make_env(1)[0]
        return first

    def _begin(self, number: int, record: Record, environment: Environment) -> Episode:
        job = self.job(record)
        try:
            said = environment.reset(dict.fromkeys(self.columns) | job.columns)
        except Exception as error:  # It is the user's program, and can fail in any way.
            raise record.mistake(f"the environment's reset failed: {error!r}") from error
        *before, last = job.conversation.messages
        if not (text := last["content"] + said).strip():
            raise record.mistake("the row has no `prompt`, and the environment's reset gives none")
        asked = job.conversation.with_messages([*before, last | {"content": text}])
        return Episode(number, record.place, attrs.evolve(job, conversation=asked), environment)
