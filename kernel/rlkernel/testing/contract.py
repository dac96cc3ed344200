"""Checking that a component is valid, leaves batches unchanged and resumes exactly."""

import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np

import rlkernel
from rlkernel.configuration.checks import wanted_batch
from rlkernel.configuration.source import Source
from rlkernel.discovery import functions
from rlkernel.discovery.hooks import REQUIRED_HOOK
from rlkernel.testing.tiny import SHORT, job_offering, repeatable_metrics, scratch, tiny_config

_KEYS = {"trainers": "trainer", "envs": "env", "rewards": "rewards.it", "losses": "losses.it"}


def check_component(
    cls: Any,
    options: Mapping[str, Any] = {},
    *,
    job: str | None = None,
    config: Source | None = None,
    key: str | None = None,
) -> None:
    """Put a component through real runs, and raise an error that names what it does wrong.

    Its hooks and options must be valid, and its scores finite and of the right shape. A reward must
    leave batches unchanged. A run that is stopped and resumed must record just what one left alone
    does, which fails if it keeps state that it does not checkpoint, or draws unseeded numbers.

    It runs in the tiny ``job``, or in four updates of ``config``; by default, in a job that makes
    the batch that it takes. ``key`` is its place, as in ``env.game``, if its hooks do not say.
    A function is taken for a reward, unless ``key`` is such as ``losses.mine``.
    """
    named = cls
    if not isinstance(cls, type):
        cls = functions.as_class("losses" if key and "losses" in key else "rewards", cls)
    kind = next((kind for kind, hook in REQUIRED_HOOK.items() if hasattr(cls, hook)), "observers")
    key = key or _KEYS.get(kind, "observers.it")
    overrides: dict[str, Any] = {**SHORT, key: {"use": named, **options}}
    if key.startswith("rewards."):
        overrides = {
            "rewards.before.use": _RecordBatch,
            **overrides,
            "rewards.after.use": _CheckUnchanged,
        }
    with scratch() as folder:
        source = config or _job(cls, kind, job, folder)
        whole = rlkernel.run(source, overrides, out=folder / "whole", quiet=True)
        stop = {"observers.stop.use": _StopHalfway}
        halves = rlkernel.run(source, [overrides, stop], out=folder / "halves", quiet=True)
        rlkernel.resume(halves, trust=True, quiet=True)
        expected, found = repeatable_metrics(whole), repeatable_metrics(halves)
    if differing := [name for name in expected | found if expected.get(name) != found.get(name)]:
        raise AssertionError(
            f"with {cls.__name__}, a resumed run records another {', '.join(differing)}. Save its "
            "state in on_checkpoint, and seed its random numbers from run.seed"
        )


def _job(cls: type, kind: str, job: str | None, folder: Path) -> dict[str, Any]:
    if job is None and kind in {"rewards", "losses"}:
        wanted = wanted_batch(getattr(cls, REQUIRED_HOOK[kind]))
        if wanted is not Any:
            return job_offering((typing.get_args(wanted) or [wanted])[0], folder, [kind])[0]
    return tiny_config(job or "points", folder / "inputs")


def _contents(batch: rlkernel.Batch) -> dict[str, bytes]:
    fields = attrs.asdict(batch, recurse=False)
    return {name: each.tobytes() for name, each in fields.items() if isinstance(each, np.ndarray)}


@attrs.define
class _RecordBatch:
    contents: ClassVar[dict[str, bytes]] = {}

    @rlkernel.hookimpl
    def compute_reward(self, batch: rlkernel.Batch) -> float:
        _RecordBatch.contents = _contents(batch)
        return 0.0


@attrs.define
class _CheckUnchanged:
    @rlkernel.hookimpl
    def compute_reward(self, batch: rlkernel.Batch) -> float:
        for name, data in _contents(batch).items():
            if data != _RecordBatch.contents[name]:
                raise rlkernel.RunError(f"the reward changed batch.{name}, which others read too")
        return 0.0


@attrs.define
class _StopHalfway:
    @rlkernel.hookimpl
    def on_step(self, run: rlkernel.Run) -> None:
        if run.step == 2:
            run.request("stop")
