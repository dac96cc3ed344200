"""Text to phoneme ids, by Piper itself. It is GPL, so it is an extra, imported only here."""

import copy
import logging
from typing import Any, Self

import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.voices.piper.files import PiperFiles
from rlkernel_voice_rl.voices.piper.rewriting import Rewriting
from rlkernel_voice_rl.voices.voice import PhonemeRules, Phonemes

MAX_PHONEMES = 1500
"""The limit for one sentence. A voice's memory grows with the square of its length."""

_LOG = logging.getLogger(__name__)


class Phonemiser:
    def __init__(self, files: PiperFiles) -> None:
        try:
            import piper
        except ImportError as error:
            raise rlkernel.InputError(
                "speaking needs Piper's phonemiser, which is under the GPL and so is not installed "
                "by default: pip install piper-tts"
            ) from error
        self._known, self._missing = files.phoneme_ids, set[str]()
        is_espeak = files.settings.get("phoneme_type", "espeak") == "espeak"
        self.raw_phonemes = frozenset(files.phoneme_ids if is_espeak else ())
        self.rewriting = Rewriting()
        no_model: Any = None
        try:
            self._piper = piper.PiperVoice(no_model, piper.PiperConfig.from_dict(files.settings))
            self._piper.phonemize("a")
        except (ImportError, KeyError, RuntimeError, ValueError) as error:
            raise rlkernel.InputError(
                f"Piper cannot make phonemes by the JSON of {files.model}: {error!r}"
            ) from error

    def with_rules(self, rules: PhonemeRules) -> Self:
        """Return a copy that rewrites phonemes, as a model with these rules built in does."""

        def known(word: Phonemes) -> Phonemes:
            return tuple(each for each in word if self._known.get(each))

        changed = copy.copy(self)
        changed.rewriting = Rewriting({known(k): known(v) for k, v in rules.items() if known(k)})
        return changed

    def sentences(self, text: str) -> list[Array]:
        """Return the phoneme ids of each sentence. Piper speaks a text one sentence at a time."""
        return [self._ids(phonemes, text) for phonemes in self._phonemes(text)]

    def symbols(self, text: str) -> list[str]:
        return [phoneme for each in self._phonemes(text) for phoneme in (" ", *each)][1:]

    def _phonemes(self, text: str) -> list[list[str]]:
        if sentences := [each for each in self._piper.phonemize(text) if each]:
            if self.rewriting.rules:
                return [self.rewriting.apply(self._speakable(each)) for each in sentences]
            return sentences
        raise rlkernel.InputError(f"there is nothing to say in {text!r}")

    def _ids(self, phonemes: list[str], text: str) -> Array:
        if len(phonemes) > MAX_PHONEMES:
            raise rlkernel.InputError(
                f"a sentence in {text[:40]!r}… has over {MAX_PHONEMES:,} phonemes; split it"
            )
        return np.array(self._piper.phonemes_to_ids(self._speakable(phonemes)), np.int64)

    def _speakable(self, phonemes: list[str]) -> list[str]:
        """Drop the phonemes that the voice lacks, with one warning each. Piper warns every time."""
        for phoneme in sorted(set(phonemes) - self._known.keys() - self._missing):
            self._missing.add(phoneme)
            _LOG.warning("The voice has no phoneme %r, so it is not spoken", phoneme)
        return [phoneme for phoneme in phonemes if phoneme in self._known]
