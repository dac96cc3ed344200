"""Checking speech in any language, by the words that an ASR model keeps mishearing."""

import collections
import re
from collections.abc import Sequence
from pathlib import Path

import attrs

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import noise
from rlkernel_voice_rl.lexicon import Lexicon
from rlkernel_voice_rl.metrics import wer
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.pronunciation.finding import Finding
from rlkernel_voice_rl.voices.voice import Voice

_GAP = 0.3  # Seconds of silence around a sentence.
_BLOCK = 64  # Sentences whose audio is held at once.


@attrs.define(eq=False)
class _Tally:
    said: int = 0
    heard: collections.Counter[str] = attrs.Factory(collections.Counter)
    example: tuple[str, Array] | None = None


@attrs.frozen(eq=False)
class Listener:
    voice: Voice
    file: Path | None
    """The tuned voice, or ``None`` for the original."""
    lexicon: Lexicon
    asr: ASRModel
    _words: dict[str, _Tally] = attrs.Factory(lambda: collections.defaultdict(_Tally))

    def check(self, texts: Sequence[str], takes: int) -> dict[Finding, Array]:
        """Say each sentence once, and those with a mistake ``takes`` times in all.

        Each finding comes with the audio of a sentence in which it was misheard.
        """
        doubtful = self._listen(texts)
        self._listen([text for text in doubtful for _ in range(takes - 1)])
        return dict(
            self._report(word, tally)
            for word, tally in sorted(self._words.items(), key=lambda each: -each[1].heard.total())
            if tally.heard.total() >= min(2, takes) and 2 * tally.heard.total() > tally.said
        )

    def _listen(self, texts: Sequence[str]) -> list[str]:
        """Count each word's mistakes, and return the sentences that had any."""
        rate, language, doubtful = self.voice.sample_rate, self.voice.language, []
        for block in (texts[start : start + _BLOCK] for start in range(0, len(texts), _BLOCK)):
            speech = self.voice.speak([*map(self.lexicon.apply, block)], self.file)
            clips = [noise.concatenate([clip], rate, _GAP) for clip in speech]
            transcripts = self.asr.transcribe(clips, rate, language, block)
            for text, clip, transcript in zip(block, clips, transcripts, strict=True):
                aligned = wer.align(text, transcript, language)
                for word, mistake in aligned:
                    tally = self._words[word]
                    tally.said += 1
                    if mistake is not None:
                        tally.heard[mistake] += 1
                        tally.example = tally.example or (text, clip)
                if any(mistake is not None for _, mistake in aligned):
                    doubtful.append(text)
        return doubtful

    def _report(self, word: str, tally: _Tally) -> tuple[Finding, Array]:
        assert tally.example
        (text, audio), language = tally.example, self.voice.language
        # As it was written, which a lexicon needs: "Colour" was counted as "color".
        spellings = re.findall(r"\w+(?:['\N{RIGHT SINGLE QUOTATION MARK}]\w+)*", text)
        written = next((s for s in spellings if wer.words(s, language) == [word]), word)
        heard = [each for each, _ in tally.heard.most_common(3)]
        phonemes = self._phonemes(self.lexicon.apply(written))
        is_homophone = bool(phonemes) and phonemes == self._phonemes(heard[0])
        said_as = ", ".join(each or "(nothing)" for each in heard)
        note = f"{tally.heard.total()} of {tally.said}" + ", the same phonemes" * is_homophone
        return Finding(written, "misheard", phonemes, said_as=f"{said_as} ({note})"), audio

    def _phonemes(self, text: str) -> str:
        if not any(map(str.isalnum, text)):
            return ""
        return "".join(self.voice.phoneme_symbols(text)).strip()
