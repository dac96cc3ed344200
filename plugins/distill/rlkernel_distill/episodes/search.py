"""Improving on a greedy episode by limited discrepancy search (Harvey and Ginsberg, 1995).

A model that fails has usually taken one wrong token, at which it was unsure. So each try replays
the greedy episode up to a token, takes another there, and goes on greedily. Sampling at a
temperature would also put at risk the many tokens that were right.
"""

import heapq
import itertools
from collections.abc import Iterable, Iterator, Sequence

import attrs
import numpy as np
import torch

from rlkernel_distill.data.encoding import Example, Tokens
from rlkernel_distill.data.records import Record
from rlkernel_distill.episodes.episode import End, Episode
from rlkernel_distill.episodes.played import Played
from rlkernel_distill.episodes.rollouts import Rollouts
from rlkernel_distill.models import packing
from rlkernel_distill.models.kv_cache import KVCache
from rlkernel_distill.models.language_model import LanguageModel


@attrs.frozen
class Outcome:
    episode: Episode
    reward: float
    """Minus infinity if no reward applies."""
    succeeded: bool

    @classmethod
    def each_of(cls, played: Played) -> list["Outcome"]:
        rewards = np.nan_to_num(played.total, nan=-np.inf).tolist()
        return list(map(cls, played.episodes, rewards, played.successes.tolist()))

    @property
    def is_clean(self) -> bool:
        """A success, with no call that failed."""
        return self.succeeded and self.episode.is_complete and not self.episode.errors

    @property
    def rank(self) -> tuple[bool, float, int]:
        return self.episode.is_complete, self.reward, -self.episode.errors

    def improves_on(self, other: "Outcome") -> bool:
        if self.episode.end == other.episode.end == End.MAX_TURNS:  # As in a game with no end.
            return self.reward > other.reward
        gains = self.succeeded or self.reward > other.reward
        return gains and self.episode.is_complete and self.rank > other.rank


def search(rollouts: Rollouts, jobs: Sequence[Record], tries: int) -> tuple[Played, list[Outcome]]:
    """The greedy episodes, and each job's best, of that one and ``tries`` others."""
    shared = {} if rollouts.pair.shrinks else {"cache": KVCache()}  # Unless memory is short.
    first = rollouts.by_student(jobs, **shared)
    greedy = Outcome.each_of(first)
    best, failed = list(greedy), [job for job, each in enumerate(greedy) if not each.is_clean]
    detours = _detours(rollouts.pair.student, [greedy[job].episode for job in failed], tries)
    tried = [
        (job, script) for job, scripts in zip(failed, detours, strict=True) for script in scripts
    ]
    if tried:
        rows, scripts = [jobs[job] for job, _ in tried], [script for _, script in tried]
        played = rollouts.by_student(rows, scripts=scripts, **shared)
        for (job, _), outcome in zip(tried, Outcome.each_of(played), strict=True):
            best[job] = outcome if outcome.improves_on(best[job]) else best[job]
    return first, best


def _detours(
    model: LanguageModel, episodes: Sequence[Episode], count: int
) -> Iterator[list[list[Tokens]]]:
    """For each episode, scripts that end in the ``count`` likeliest tokens that it did not take."""
    turns = [[turn.example for turn in each.turns if turn.example] for each in episodes]
    likeliest = _likeliest(model, itertools.chain.from_iterable(turns), count + 1)
    for examples in turns:
        replies = [each.labels for each in examples]
        others = [
            (chance, turn, at, token)
            for turn, reply in enumerate(replies)
            for at, taken in enumerate(reply)
            for chance, token in next(likeliest)
            if token != taken
        ]
        chosen = heapq.nlargest(count, others)
        yield [[*replies[:turn], (*replies[turn][:at], token)] for _, turn, at, token in chosen]


@torch.no_grad()
def _likeliest(
    model: LanguageModel, examples: Iterable[Example], count: int
) -> Iterator[Iterable[tuple[float, int]]]:
    """At each supervised place, the ``count`` likeliest tokens, with their probabilities."""
    vocabulary = len(model.encoder.tokenizer)
    for group in packing.groups(examples, lambda example: [example], model.limits.tokens):
        for states in model.states(group).split(model.limits.logits):
            top = model.logits(states)[:, :vocabulary].softmax(1).topk(count)
            yield from map(zip, top.values.tolist(), top.indices.tolist())
