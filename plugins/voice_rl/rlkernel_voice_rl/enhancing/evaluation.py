"""The evaluation of an enhancer, beside the baselines that could explain what RL adds."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files
from rlkernel_voice_rl.enhancing.bands import RATE
from rlkernel_voice_rl.enhancing.clips import Clip
from rlkernel_voice_rl.metrics import dnsmos, intrusive
from rlkernel_voice_rl.reward_results import with_rewards

Enhancer: TypeAlias = Callable[[Array], Array]
Metric: TypeAlias = Callable[[Array, Clip], float]

_WITH_REFERENCE: dict[str, Metric] = {
    "PESQ": lambda audio, clip: intrusive.pesq(audio, clip.reference(), RATE),
    "STOI": lambda audio, clip: intrusive.stoi(audio, clip.reference(), RATE),
    "SI-SDR": lambda audio, clip: intrusive.si_sdr(audio, clip.reference()),
}
_DNSMOS: dict[str, Metric] = {"DNSMOS": lambda audio, _: dnsmos.overall(audio, RATE)}
_P808: dict[str, Metric] = {"DNSMOS P.808": lambda audio, _: dnsmos.p808(audio, RATE)}
_SAMPLE_CLIPS = 3


def results(
    run: rlkernel.Run,
    clips: Sequence[Clip],
    systems: Mapping[str, Sequence[Array]],
    headline_rewards: tuple[type, ...],
) -> list[rlkernel.Result]:
    """Compare ``trained`` with every other system. Each has an output for each clip."""
    others, rows = [system for system in systems if system != "trained"], []
    for name, metric in ((_DNSMOS if clips[0].clean is None else _WITH_REFERENCE) | _P808).items():
        scores = {
            system: rlkernel.Score.of_mean([*map(metric, outputs, clips)], better="higher")
            for system, outputs in rlkernel.track(systems.items(), f"Measuring {name}")
        }
        rows += rlkernel.compare(name, scores, against=others)
    batches = {
        system: [clips[index].batch(audio, seed=index) for index, audio in enumerate(outputs)]
        for system, outputs in systems.items()
    }
    return with_rewards(rows, run, batches, headline_rewards)


def write_clips(clips: Sequence[Clip], enhancers: Mapping[str, Enhancer], folder: Path) -> None:
    noisy = [clip.noisy for clip in clips[:_SAMPLE_CLIPS]]
    files.write(folder / "before.wav", np.concatenate(noisy), RATE)
    for name, enhancer in enhancers.items():
        files.write(folder / f"{name}.wav", np.concatenate([*map(enhancer, noisy)]), RATE)


def spectral_gating(audio: Array) -> Array:
    """Run noisereduce, at the best of five settings on the recipe's validation clips."""
    import noisereduce

    with np.errstate(invalid="ignore"):  # It divides silence by silence.
        gated: Array = noisereduce.reduce_noise(audio, RATE, stationary=True, prop_decrease=0.7)
    return np.nan_to_num(gated)
