"""Finding the words that a voice says so that an ASR model keeps mishearing them."""

import collections
import re
from collections.abc import Sequence
from pathlib import Path

import attrs

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files, noise
from rlkernel_voice_rl.lexicon import Lexicon
from rlkernel_voice_rl.metrics import wer
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.voices.voice import Voice

_GAP = 0.3  # Seconds of silence around a sentence.
_MAX_NAME = 40
_BLOCK = 64  # Sentences whose audio is held at once.


@attrs.frozen
class Misheard:
    """A word that was misheard more often than not."""

    word: str
    misheard: int
    said: int
    heard_as: list[str]
    """What the ASR model wrote instead, the commonest first, or "" if it wrote nothing."""
    phonemes: str
    """What the voice is given for the word, after the lexicon."""
    is_homophone: bool
    """Whether the commonest mistake has the same phonemes, so that only its spelling is wrong."""
    clip: Path
    """A sentence in which it was misheard."""


@attrs.define(eq=False)
class _Tally:
    said: int = 0
    heard: collections.Counter[str] = attrs.Factory(collections.Counter)
    example: tuple[str, Array] | None = None


@attrs.frozen(eq=False)
class Checker:
    voice: Voice
    file: Path | None
    """The tuned voice, or ``None`` for the original."""
    lexicon: Lexicon
    asr: ASRModel
    _words: dict[str, _Tally] = attrs.Factory(lambda: collections.defaultdict(_Tally))

    def check(
        self, texts: Sequence[str], takes: int, out: Path, *, inputs: Sequence[Path], force: bool
    ) -> list[Misheard]:
        """Say each sentence once, and those with a mistake ``takes`` times in all."""
        clips = self._clip_files(texts, out)
        with rlkernel.write_outputs(clips.values(), inputs=inputs, force=force) as staged:
            doubtful = self._listen(texts)
            self._listen([text for text in doubtful for _ in range(takes - 1)])
            found = [
                self._report(word, tally, clips[word], staged[clips[word]])
                for word, tally in self._words.items()
                if tally.heard.total() >= min(2, takes) and 2 * tally.heard.total() > tally.said
            ]
        return sorted(found, key=lambda each: (each.is_homophone, -each.misheard, each.word))

    def _clip_files(self, texts: Sequence[str], folder: Path) -> dict[str, Path]:
        """Name a file for each word, since any of them may be misheard."""
        words = dict.fromkeys(w for text in texts for w in wer.words(text, self.voice.language))
        uses, named = collections.Counter[str](), {}
        for word in words:
            stem = re.sub(r"\W", "_", word)[:_MAX_NAME]
            uses[stem] += 1
            named[word] = folder / f"{stem}{f'-{uses[stem]}' if uses[stem] > 1 else ''}.wav"
        return named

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

    def _report(self, word: str, tally: _Tally, clip: Path, staged: Path) -> Misheard:
        assert tally.example
        (text, audio), language = tally.example, self.voice.language
        # As it was written, which a lexicon needs: "Colour" was counted as "color".
        spellings = re.findall(r"\w+(?:['\N{RIGHT SINGLE QUOTATION MARK}]\w+)*", text)
        written = next((s for s in spellings if wer.words(s, language) == [word]), word)
        files.write(staged, audio, self.voice.sample_rate)
        heard = [each for each, _ in tally.heard.most_common()]
        phonemes = self._phonemes(self.lexicon.apply(written))
        is_homophone = bool(phonemes) and phonemes == self._phonemes(heard[0])
        return Misheard(
            written, tally.heard.total(), tally.said, heard, phonemes, is_homophone, clip
        )

    def _phonemes(self, text: str) -> str:
        if not any(map(str.isalnum, text)):
            return ""
        return "".join(self.voice.phoneme_symbols(text)).strip()
