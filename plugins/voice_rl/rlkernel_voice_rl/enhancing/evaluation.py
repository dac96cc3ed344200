"""The evaluation of an enhancer, beside the baselines that could explain what RL adds."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files, spectra
from rlkernel_voice_rl.enhancing.bands import RATE
from rlkernel_voice_rl.enhancing.clips import Clip
from rlkernel_voice_rl.metrics import dnsmos, intrusive
from rlkernel_voice_rl.reward_results import with_rewards
from rlkernel_voice_rl.rewards.speech_quality import SpeechQuality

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
    warm_start: Enhancer,
    control: Enhancer,
    trained: Enhancer,
) -> list[rlkernel.Result]:
    noisy = [clip.noisy for clip in clips]
    gated, warm, supervised, enhanced = (
        [enhancer(audio) for audio in rlkernel.track(noisy, "Enhancing the test clips")]
        for enhancer in (_spectral_gating, warm_start, control, trained)
    )
    others = {
        "untrained": noisy,
        "spectral gating": gated,
        "warm start": warm,
        "supervised": supervised,
        "matched equaliser": spectra.equalised(supervised, like=enhanced),
    }
    systems, rows = others | {"trained": enhanced}, []
    for name, metric in ((_DNSMOS if clips[0].clean is None else _WITH_REFERENCE) | _P808).items():
        scores = {
            system: rlkernel.Score.of_mean([*map(metric, outputs, clips)], better="higher")
            for system, outputs in rlkernel.track(systems.items(), f"Measuring {name}")
        }
        rows += rlkernel.compare(name, scores, against=others)
    if clips[0].clean is None:
        clips = [attrs.evolve(clip, estimate=each) for clip, each in zip(clips, warm, strict=True)]
    batches = {
        system: [clips[index].batch(audio, seed=index) for index, audio in enumerate(outputs)]
        for system, outputs in systems.items()
    }
    return with_rewards(rows, run, batches, (SpeechQuality,))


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
