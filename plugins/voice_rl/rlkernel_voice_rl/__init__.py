"""Tune a text-to-speech voice, or a speech enhancer, by reinforcement learning."""

from rlkernel_voice_rl.audio.alignment import Phoneme
from rlkernel_voice_rl.batch import AudioBatch, PolicyBatch
from rlkernel_voice_rl.inference import check, enhance, export, say
from rlkernel_voice_rl.pronunciation.finding import Finding
from rlkernel_voice_rl.rl.actor import Choice, Shift
from rlkernel_voice_rl.rl.policy_gradient import Algorithm, Rollout
from rlkernel_voice_rl.voices.voice import Line, Take, Voice, VoiceModel

__all__ = [
    "Algorithm",
    "AudioBatch",
    "Choice",
    "Finding",
    "Line",
    "Phoneme",
    "PolicyBatch",
    "Rollout",
    "Shift",
    "Take",
    "Voice",
    "VoiceModel",
    "check",
    "enhance",
    "export",
    "say",
]
