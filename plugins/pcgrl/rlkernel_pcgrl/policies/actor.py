"""Choosing actions with a stored policy."""

import functools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import threadpoolctl

from rlkernel_pcgrl.arrays import Floats, Ints
from rlkernel_pcgrl.policies import networks
from rlkernel_pcgrl.policies.stored import StoredPolicy


@attrs.frozen(eq=False)
class Actor:
    """A function from a batch of raw observations to a batch of discrete actions."""

    policy: StoredPolicy
    rng: np.random.Generator | None
    """Without one, it takes the likeliest action."""
    factors: Sequence[int] = ()
    """For a Gaussian policy: the number of choices in each part of an action."""
    groups: Sequence[int] = ()
    """For candidate edits: the number of candidates of each kind."""
    keys: Sequence[str] = ()
    """For a dict of observations: its keys, in the order of its space."""

    def __attrs_post_init__(self) -> None:
        # Once it has freed a block this large, glibc keeps smaller ones for reuse (mallopt(3),
        # M_MMAP_THRESHOLD). Or else a third of the time goes on page faults in each step's arrays.
        np.empty(30 << 20, np.uint8)

    def __call__(self, observations: Any) -> Ints:
        # On matrices this small, further threads only spin.
        with _thread_pools().limit(limits=1, user_api="blas"):
            return self._act(observations)

    def several(self, observations: Any, count: int) -> Ints:
        """Draw ``(B, count)`` distinct actions, by the Gumbel-top-k trick (Kool et al., 2019)."""
        with _thread_pools().limit(limits=1, user_api="blas"):
            logits = self.logits(observations)
        if self.rng:
            logits = logits + self.rng.gumbel(size=logits.shape)
        return (-logits).argsort(1, kind="stable")[:, :count]

    def _act(self, observations: Any) -> Ints:
        if self.policy.is_gaussian:
            numbers, spread = networks.gaussian(self.policy.weights, self.inputs(observations))
            if self.rng:
                numbers += spread * self.rng.standard_normal(numbers.shape, np.float32)
            return discretize(np.tanh(numbers), self.factors)
        logits = self.logits(observations)
        return _sample(logits, self.rng) if self.rng else logits.argmax(1)

    def logits(self, observations: Any) -> Floats:
        weights, inputs = self.policy.weights, self.inputs(observations)
        if "network.scorers.0.first.weight" in weights:
            return networks.candidate_logits(weights, inputs, self.groups)
        network = networks.cell_logits if self.policy.is_per_cell else networks.mlp_logits
        return network(weights, inputs)

    def inputs(self, observations: Any) -> Floats:
        """Normalise as ``VecNormalize`` does, and flatten as SB3's feature extractors do."""
        flat = []
        for key in self.keys or [""]:
            part = observations[key] if self.keys else observations
            if running := self.policy.statistics.get(f"observations/{key}"):
                part = ((part - running["mean"]) / np.sqrt(running["var"] + 1e-8)).clip(-10, 10)
            flat.append(part.reshape(len(part), -1).astype(np.float32, copy=False))
        return flat[0] if len(flat) == 1 else np.concatenate(flat, axis=1)


_thread_pools = functools.cache(threadpoolctl.ThreadpoolController)


def discretize(numbers: Floats, factors: Sequence[int]) -> Ints:
    """Turn ``(B, sum(factors))`` numbers into actions: the largest wins in each factor."""
    parts = np.split(numbers, np.cumsum(factors)[:-1], axis=1)
    return np.asarray(np.ravel_multi_index([part.argmax(1) for part in parts], factors))


def _sample(logits: Floats, rng: np.random.Generator) -> Ints:
    """Sample each row's softmax by inverse CDF."""
    totals = np.exp(logits - logits.max(1, keepdims=True)).cumsum(1)
    drawn = (1 - rng.random((len(totals), 1), np.float32)) * totals[:, -1:]
    return np.asarray((totals >= drawn).argmax(1))
