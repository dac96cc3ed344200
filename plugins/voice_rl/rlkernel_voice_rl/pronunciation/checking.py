"""A whole check: the findings, a clip of each, and a draft lexicon."""

import collections
import re
from collections.abc import Sequence
from pathlib import Path

import attrs

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files, noise
from rlkernel_voice_rl.lexicon import Lexicon, entries
from rlkernel_voice_rl.pronunciation import draft, reading
from rlkernel_voice_rl.pronunciation.finding import Finding
from rlkernel_voice_rl.voices.voice import Voice

_DEFAULT_JUDGE = "openai/whisper-base"
_MAX_NAME = 40


@attrs.frozen(eq=False)
class Checker:
    voice: Voice
    file: Path | None
    """The tuned voice, or ``None`` for the original."""
    lexicon: Lexicon
    judge: str | None
    takes: int

    def check(
        self, texts: Sequence[str], draft_file: Path, *, inputs: Sequence[Path], force: bool
    ) -> list[Finding]:
        """Write the draft, and the clips beside it."""
        with rlkernel.write_outputs([draft_file], inputs=inputs, force=force):
            pass  # A refusal should come before the work, though the clips have no names yet.
        found, audio = self._find(texts)
        clips = _clip_files(list(audio), draft_file.parent)
        outputs = [*clips.values(), draft_file]
        with rlkernel.write_outputs(outputs, inputs=inputs, force=force) as staged:
            for finding, clip in clips.items():
                files.write(staged[clip], audio[finding], self.voice.sample_rate)
            staged[draft_file].write_text(draft.text(found), "utf-8")
        return [attrs.evolve(finding, clip=clips.get(finding)) for finding in found]

    def _find(self, texts: Sequence[str]) -> tuple[list[Finding], dict[Finding, Array]]:
        if not reading.is_possible(self.voice):
            heard = self._listen(texts, self.judge or _DEFAULT_JUDGE)
            return list(heard), heard
        found = reading.Reader(self.voice, self.lexicon).check(texts)
        found.sort(key=lambda each: each.reason)
        listed = {entries.folded(each.word) for each in found}
        heard = self._listen(texts, self.judge) if self.judge else {}
        heard = {each: heard[each] for each in heard if entries.folded(each.word) not in listed}
        return [*found, *heard], self._say(found) | heard

    def _say(self, found: Sequence[Finding]) -> dict[Finding, Array]:
        """Say each word alone. What is said for a symbol is plain from its finding."""
        words = [each for each in found if each.reason != "symbol"]
        speech = self.voice.speak([f"[[ {each.phonemes}. ]]" for each in words], self.file)
        clips = (noise.concatenate([each], self.voice.sample_rate, gap=0) for each in speech)
        return dict(zip(words, clips, strict=True))

    def _listen(self, texts: Sequence[str], judge: str) -> dict[Finding, Array]:
        from rlkernel_voice_rl.metrics.asr import ASRModel
        from rlkernel_voice_rl.pronunciation.listening import Listener

        asr = ASRModel(judge, "cpu")
        asr.require_language(self.voice.language)
        return Listener(self.voice, self.file, self.lexicon, asr).check(texts, self.takes)


def _clip_files(findings: Sequence[Finding], folder: Path) -> dict[Finding, Path]:
    uses, named = collections.Counter[str](), {}
    for finding in findings:
        stem = re.sub(r"\W+", "_", finding.word.casefold()).strip("_")[:_MAX_NAME]
        uses[stem] += 1
        named[finding] = folder / f"{stem}{f'-{uses[stem]}' if uses[stem] > 1 else ''}.wav"
    return named
