"""Telling which recordings are copies of one another, so that a split keeps them together."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

import rlkernel
from rlkernel_voice_rl.audio import files

Recording: TypeAlias = tuple[Path, ...]
"""A file, and then its clean reference if it has one."""

_SECONDS = 8
_LOSSLESS = "PCM_", "FLOAT", "DOUBLE"


def groups(recordings: Iterable[Recording]) -> dict[Recording, str]:
    """Name each recording's group, by the audio of the first recording in it.

    Recordings are one group if they share a file's audio, as do pairs with one clean reference, or
    if their paths differ only in the suffix.
    """
    linked = DisjointSet()
    audio = {}
    for recording in rlkernel.track(dict.fromkeys(recordings), "Looking for copies"):
        prints = [*map(_fingerprint, recording)]
        audio[recording] = prints[-1]
        for each in [*reversed(prints), recording[0].with_suffix("")]:
            linked.add(each)
            linked.merge(prints[-1], each)
    names: dict[object, str] = {}
    return {recording: names.setdefault(linked[own], own) for recording, own in audio.items()}


def _fingerprint(file: Path) -> str:
    """Hash the length, and the samples in the middle. Tags and a lossless format play no part."""
    with files.open_audio(file) as sound:
        if not sound.subtype.startswith(_LOSSLESS):
            return rlkernel.digest([file])  # Its samples may round otherwise on another machine.
        frames, wanted = sound.frames, _SECONDS * sound.samplerate
        audio = files.read(sound, wanted, max(0, (frames - wanted) // 2)).mean(1)
    return rlkernel.digest([str(frames), np.round(audio * 2**15).astype("<i4").tobytes()])
