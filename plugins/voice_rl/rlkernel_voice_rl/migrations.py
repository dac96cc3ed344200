"""All that this plugin knows of the runs that earlier releases stored."""

import contextlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

import rlkernel
from rlkernel_voice_rl import sentences
from rlkernel_voice_rl.arrays import Array

_WEIGHTS, _OPTIMIZERS = "weights.safetensors", "optimizers.pt"
_FIRST_SUFFIXES = ".flac", ".ogg", ".wav"


def _add_advantage_scale(folder: Path, config: dict[str, Any]) -> None:
    """The first actor-critic had no scale. At zero, the next rollout sets one."""
    if config["trainer"]["algorithm"]["use"] == "actor_critic":
        key = f"{'agent.' if config.get('env') else ''}loss.mean_square"
        save_file({key: torch.zeros(())} | load_file(folder / _WEIGHTS), folder / _WEIGHTS)


def _nest_base(folder: Path, config: dict[str, Any]) -> None:
    """Put all but the agent under ``base``, and the agent's optimiser first."""
    weights = load_file(folder / _WEIGHTS)
    if "micro_batch" in weights:  # A warm start. The first ones always trained the control.
        weights.setdefault("has_control", torch.tensor(True))
        states = torch.load(folder / _OPTIMIZERS, map_location="cpu", weights_only=True)
        torch.save(states[::-1], folder / _OPTIMIZERS)
    nested = {k if k.startswith("agent.") else f"base.{k}": each for k, each in weights.items()}
    save_file(nested, folder / _WEIGHTS)


VOICE = [_add_advantage_scale]
ENHANCER = [_add_advantage_scale, _nest_base]


def former_split(names: Iterable[str], options: Any) -> rlkernel.Splits[Array]:
    """Draw the split of a run that stored none, by exact names and the shares in ``options``."""
    shares = (options.test_share, 120), (options.validation_share, 24)
    test, validation, train = rlkernel.hold_out(names, *shares)
    return rlkernel.Splits(train, validation, test)


def former_sample(run: rlkernel.Run) -> Path | None:
    """Return the short sentences that were the default for a style, if a run pinned them."""
    file = sentences.PUNCTUATED_SAMPLE
    digest = rlkernel.digest(sorted(sentences.read(file)))
    return file if run.pinned("trainer.data") == digest else None


def former_suffixes(run: rlkernel.Run, digest: Callable[[tuple[str, ...]], str]) -> tuple[str, ...]:
    """Return the formats that the first release read, if a run pinned just those of its files."""
    if (pinned := run.pinned("env.data")) and not run.pinned("env.data.split"):
        with contextlib.suppress(rlkernel.InputError):  # Those files alone need not be a corpus.
            if digest(_FIRST_SUFFIXES) == pinned:
                return _FIRST_SUFFIXES
    return ()
