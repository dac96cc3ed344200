"""Mistakes that would otherwise show only after a voice had been trained."""

from collections.abc import Sequence

import numpy as np

import rlkernel
from rlkernel_voice_rl import sentences
from rlkernel_voice_rl.audio import alignment
from rlkernel_voice_rl.metrics import pitch, wer
from rlkernel_voice_rl.rewards.pauses import Pauses
from rlkernel_voice_rl.rewards.pitch import Pitch
from rlkernel_voice_rl.rewards.speaking_rate import SpeakingRate
from rlkernel_voice_rl.rewards.word_errors import require_other_model
from rlkernel_voice_rl.rl.actor import Shift
from rlkernel_voice_rl.tuning.options import VoiceOptions
from rlkernel_voice_rl.tuning.stages import Stages
from rlkernel_voice_rl.voices.voice import Voice

_MAX_SEMITONES = 10
_FASTEST = Shift(np.full((1, 1), -20, np.float32), np.zeros(1, np.float32))


def require_style(options: VoiceOptions, run: rlkernel.Run) -> None:
    if options.goal == "style" and not (run.config.rewards or options.like):
        raise rlkernel.InputError(
            "ask for a style, with any of rewards.pitch.semitones=-2 rewards.pitch.range=0.7 "
            "rewards.pauses.comma=0.4 rewards.speaking_rate.words_per_minute=150, "
            "or take one from a recording, with trainer.like=FILE"
        )
    for label, term in run.config.rewards.items():
        if isinstance(term.instance, Pauses) and not (term.instance.targets or options.like):
            raise rlkernel.InputError(
                f"rewards.{label} needs a length, as in rewards.{label}.comma=0.4"
            )
        moved = term.instance.semitones if isinstance(term.instance, Pitch) else 0
        if options.goal == "style" and abs(moved) > _MAX_SEMITONES:
            raise rlkernel.InputError(
                f"rewards.{label}.semitones: {moved:+g} is out of reach. No voice is known to move "
                f"by more than {_MAX_SEMITONES}; start from one that is nearer, with trainer.voice"
            )


def require_pace_in_reach(run: rlkernel.Run, stages: Stages, texts: Sequence[str]) -> None:
    """Check that the words fit beside the pauses, with each token at its shortest: one frame."""
    rewards = {label: term.instance for label, term in run.config.rewards.items()}
    paces = {label: each for label, each in rewards.items() if isinstance(each, SpeakingRate)}
    if not paces or "pace" not in stages.voice.stage_sizes:
        return
    pauses = {k: v for r in rewards.values() if isinstance(r, Pauses) for k, v in r.targets.items()}
    texts, seconds = stages.for_pace(texts), 0.0
    for phonemes in (stages.time(text, {"pace": _FASTEST}).phonemes or () for text in texts):
        seconds += phonemes[-1].end
        for kind, asked in pauses.items():
            seconds += sum(asked - (end - start) for start, end in alignment.pauses(phonemes, kind))
    most = 60 * sum(map(sentences.count_words, texts)) / seconds
    for label, reward in paces.items():
        if reward.words_per_minute > most:
            raise rlkernel.InputError(
                f"rewards.{label}.words_per_minute: {reward.words_per_minute:g} is out of reach. "
                f"At its very fastest{', with those pauses,' * bool(pauses)} this voice says "
                f"{most:.0f}"
            )


def require_marks(run: rlkernel.Run, voice: Voice, texts: Sequence[str], split: str) -> None:
    """Check that some sentence has each mark whose pause is to be tuned."""
    for label, term in run.config.rewards.items():
        if isinstance(term.instance, Pauses):
            if "pauses" not in voice.stage_sizes:
                raise rlkernel.InputError(f"rewards.{label} needs a Piper voice")
            missing = set(term.instance.targets)
            for text in rlkernel.track(texts, "Looking for punctuation"):
                missing -= {kind for kind, _ in alignment.marks(voice.phoneme_symbols(text))}
                if not missing:
                    break
            for kind in sorted(missing):
                raise rlkernel.InputError(
                    f"rewards.{label}.{kind}: none of the {len(texts)} {split} sentences has the "
                    f"mark {alignment.MARKS[kind][0]!r}; give more that do, with trainer.data=FILE"
                )


def require_measures(options: VoiceOptions, run: rlkernel.Run, voice: Voice) -> None:
    """Check that the data and the measures suit the language, and no reward uses the judge."""
    language = voice.language
    if language != "en" and options.data is None:
        raise rlkernel.InputError(
            f"the language of {options.voice} is {language!r}, and the default sentences are "
            "English; give a file of sentences in its language: trainer.data=FILE"
        )
    require_other_model(run, options.judge, language)
    for label, term in run.config.rewards.items():
        reward = term.instance
        if isinstance(reward, SpeakingRate) and language in wer.UNSPACED:
            raise rlkernel.InputError(
                f"rewards.{label} cannot count the words of {language!r}, which has no spaces "
                "between them; change the pace with Piper's length_scale instead"
            )
        if isinstance(reward, Pitch) and options.goal == "style":
            pitch.require_praat()
