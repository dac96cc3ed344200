"""The evaluation of an enhancer, beside the baselines that could explain what RL adds."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files
from rlkernel_voice_rl.enhancing.bands import RATE
from rlkernel_voice_rl.enhancing.data.clips import Clip
from rlkernel_voice_rl.metrics import dnsmos, intrusive, wer
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.rewards.scoring import reward_scores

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
    judge: ASRModel | None,
) -> list[rlkernel.Result]:
    """Compare ``trained`` with every other system. Each has an output for each clip."""
    others, rows = [system for system in systems if system != "trained"], []
    if judge:
        language, texts = clips[0].language, [clip.text or "" for clip in clips]
        scores = {
            system: judge.error_rate(outputs, RATE, language, texts)
            for system, outputs in rlkernel.track(systems.items(), "Measuring the error rates")
        }
        rows += rlkernel.compare(f"{wer.unit(language)} errors", scores, against=others)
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
    terms = run.config.rewards.values()
    is_measured = any(isinstance(term.instance, headline_rewards) for term in terms)
    headline = rows[0].measure if judge or is_measured else None
    rewards = reward_scores(run, batches, terms)
    return run.closing_table(rows, rewards, headline=headline, against=others)


def write_clips(clips: Sequence[Clip], enhance: Callable[[Array], Array], file: Path) -> None:
    files.write(file, np.concatenate([enhance(each.noisy) for each in clips[:_SAMPLE_CLIPS]]), RATE)
