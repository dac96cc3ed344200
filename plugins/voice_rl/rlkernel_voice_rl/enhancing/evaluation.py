"""The evaluation of an enhancer, beside the baselines that could explain what RL adds."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files, spectra
from rlkernel_voice_rl.enhancing.bands import RATE
from rlkernel_voice_rl.enhancing.clips import Clip
from rlkernel_voice_rl.metrics import dnsmos, intrusive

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
    clips: Sequence[Clip], warm_start: Enhancer, control: Enhancer, trained: Enhancer
) -> list[rlkernel.Result]:
    noisy = [clip.noisy for clip in clips]
    supervised, enhanced = [*map(control, noisy)], [*map(trained, noisy)]
    systems = {
        "untrained": noisy,
        "spectral gating": [*map(_spectral_gating, noisy)],
        "warm start": [*map(warm_start, noisy)],
        "supervised": supervised,
        "matched equaliser": spectra.equalised(supervised, like=enhanced),
        "trained": enhanced,
    }
    metrics = (_DNSMOS if clips[0].clean is None else _WITH_REFERENCE) | _P808
    rows = []
    for name, metric in metrics.items():
        scores = {
            system: rlkernel.Score.of_mean([*map(metric, each, clips)], better="higher")
            for system, each in systems.items()
        }
        rows += rlkernel.compare(name, scores, against=list(systems)[:-1])
    return rows


def write_clips(clips: Sequence[Clip], trained: Enhancer, folder: Path) -> None:
    noisy = [clip.noisy for clip in clips[:_SAMPLE_CLIPS]]
    files.write(folder / "before.wav", np.concatenate(noisy), RATE)
    files.write(folder / "after.wav", np.concatenate([*map(trained, noisy)]), RATE)


def _spectral_gating(audio: Array) -> Array:
    """Run noisereduce, at the best of five settings on the recipe's validation clips."""
    import noisereduce

    with np.errstate(invalid="ignore"):  # It divides silence by silence.
        gated: Array = noisereduce.reduce_noise(audio, RATE, stationary=True, prop_decrease=0.7)
    return np.nan_to_num(gated)
