"""The evaluation: what RL adds to an enhancer, beside all that could explain it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files, spectra
from rlkernel_voice_rl.enhancing.bands import RATE
from rlkernel_voice_rl.enhancing.clips import Clip
from rlkernel_voice_rl.judges import dnsmos, intrusive

Enhancer: TypeAlias = Callable[[Array], Array]
Measure: TypeAlias = Callable[[Array, Clip], float]

_WITH_REFERENCE: dict[str, Measure] = {
    "PESQ": lambda audio, clip: intrusive.pesq(audio, clip.reference(), RATE),
    "STOI": lambda audio, clip: intrusive.stoi(audio, clip.reference(), RATE),
    "SI-SDR": lambda audio, clip: intrusive.si_sdr(audio, clip.reference()),
}
_DNSMOS: dict[str, Measure] = {"DNSMOS": lambda audio, _: dnsmos.overall(audio, RATE)}
_P808: dict[str, Measure] = {"DNSMOS P.808": lambda audio, _: dnsmos.p808(audio, RATE)}
_KEPT_CLIPS = 3


def results(
    clips: Sequence[Clip], warm_start: Enhancer, control: Enhancer, trained: Enhancer
) -> list[rlkernel.Result]:
    given = [clip.noisy for clip in clips]
    supervised, steered = [*map(control, given)], [*map(trained, given)]
    systems = {
        "untrained": given,
        "spectral gating": [*map(_gated, given)],
        "warm start": [*map(warm_start, given)],
        "supervised": supervised,
        "matched equaliser": spectra.equalised(supervised, like=steered),
        "trained": steered,
    }
    measures = (_DNSMOS if clips[0].clean is None else _WITH_REFERENCE) | _P808
    rows = []
    for name, measure in measures.items():
        scores = {
            system: np.array([*map(measure, each, clips)]) for system, each in systems.items()
        }
        for rival in ("warm start", "supervised", "matched equaliser"):
            scores[f"change from {rival}"] = scores["trained"] - scores[rival]
        rows += [rlkernel.Result.of_mean(system, name, each) for system, each in scores.items()]
    return rows


def write_clips(clips: Sequence[Clip], trained: Enhancer, folder: Path) -> None:
    given = [clip.noisy for clip in clips[:_KEPT_CLIPS]]
    files.write(folder / "before.wav", np.concatenate(given), RATE)
    files.write(folder / "after.wav", np.concatenate([*map(trained, given)]), RATE)


def _gated(audio: Array) -> Array:
    """At the best of five settings on the recipe's validation clips. Its defaults do worse."""
    import noisereduce

    with np.errstate(invalid="ignore"):  # It divides silence by silence.
        gated: Array = noisereduce.reduce_noise(audio, RATE, stationary=True, prop_decrease=0.7)
    return np.nan_to_num(gated)
