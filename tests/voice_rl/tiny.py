"""Tiny inputs, in the test's own folder."""

from pathlib import Path

from rlkernel_voice_rl.tiny import RATE, SENTENCES, hiss, hum
from rlkernel_voice_rl.tiny import save_recogniser as recogniser
from rlkernel_voice_rl.tiny import save_recordings as recordings
from rlkernel_voice_rl.tiny import save_voice as voice

__all__ = ["RATE", "SENTENCES", "hiss", "hum", "recogniser", "recordings", "voice"]


def lines(sentences=SENTENCES, name="sentences.txt"):
    Path(name).write_text("\n".join(sentences), "utf-8")
    return str(name)
