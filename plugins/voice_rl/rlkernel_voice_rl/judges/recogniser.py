"""Speech to text, by a Whisper or a CTC model. None of a model's own code is ever run."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import torch

import rlkernel
import rlkernel.hub
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import spectra

WINDOW_SECONDS = 30
"""Whisper hears this much at a time, and costs the same for less."""

_RATE = 16_000
_WINDOWS_A_BATCH = 8
_MOST_TOKENS = 440
_WHISPER_CODES = {"jv": "jw", "nb": "no", "fil": "tl"}  # Where they are not the standard ones.


class Recogniser:
    def __init__(self, name: str, device: str) -> None:
        self.name, self.device = name, device
        self._config = self._fetch("AutoConfig")
        self._whisper = self._config.model_type == "whisper"

    def require_language(self, language: str) -> None:
        code = _WHISPER_CODES.get(language, language)
        if self._whisper and code != "en" and f"<|{code}|>" not in self._languages:
            raise rlkernel.InputError(
                f"the recogniser {self.name} does not know the language {language!r}; "
                "choose one that does"
            )

    def transcribe(
        self, clips: Sequence[Array], rate: int, language: str, said: Sequence[str] = ()
    ) -> list[str]:
        """What each clip says. One that is longer than a window is heard in pieces.

        The model never sees ``said``. If it loops, it is stopped at half as long again as that.
        """
        counts = [len(self._processor.tokenizer.tokenize(text)) for text in said]
        most = min(_MOST_TOKENS, 10 + max(counts, default=_MOST_TOKENS) * 3 // 2)
        size = WINDOW_SECONDS * _RATE
        resampled = [spectra.resample(clip, rate, _RATE) for clip in clips]
        pieces = [[clip[i : i + size] for i in range(0, len(clip), size)] for clip in resampled]
        texts = self._hear([piece for each in pieces for piece in each], language, most)
        return [" ".join(itertools.islice(texts, len(each))) for each in pieces]

    def _hear(self, windows: Sequence[Array], language: str, most: int) -> Iterator[str]:
        if not self._whisper:
            yield from map(self._align, windows)
            return
        for start in range(0, len(windows), _WINDOWS_A_BATCH):
            yield from self._generate(windows[start : start + _WINDOWS_A_BATCH], language, most)

    @torch.no_grad()
    def _align(self, window: Array) -> str:
        if len(window) < _RATE // 10:  # Shorter than the model's first filters.
            return ""
        inputs = self._processor(audio=window, sampling_rate=_RATE, return_tensors="pt")
        return str(
            self._processor.decode(self._model(**inputs.to(self.device)).logits[0].argmax(-1))
        )

    @torch.no_grad()
    def _generate(self, windows: Sequence[Array], language: str, most: int) -> list[str]:
        inputs = self._processor(audio=list(windows), sampling_rate=_RATE, return_tensors="pt")
        code = _WHISPER_CODES.get(language, language)
        task = {"language": code, "task": "transcribe"} if self._languages else {}
        with _quietly():
            features = inputs.input_features.to(self.device)
            tokens = self._model.generate(features, max_new_tokens=most, num_beams=1, **task)
            return list(self._processor.batch_decode(tokens, skip_special_tokens=True))

    @functools.cached_property
    def _languages(self) -> dict[str, int]:
        """Empty for a Whisper that knows English alone."""
        return getattr(self._fetch("GenerationConfig"), "lang_to_id", None) or {}

    @functools.cached_property
    def _processor(self) -> Any:
        return self._fetch("AutoProcessor")

    @functools.cached_property
    def _model(self) -> Any:
        loader = "AutoModelForSpeechSeq2Seq" if self._whisper else "AutoModelForCTC"
        return self._fetch(loader, dtype=torch.float32).to(self.device).eval()

    def _fetch(self, loader: str, **options: Any) -> Any:
        import transformers  # It takes seconds.

        with (
            rlkernel.hub.fetching(self.name, what=f"the recogniser {self.name}"),
            # Loading draws random weights first, and when that happens must not matter.
            torch.random.fork_rng(devices=[]),
            _quietly(),
        ):
            load = getattr(transformers, loader).from_pretrained
            return load(self.name, trust_remote_code=False, **options)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Hold back transformers' advice and bars, which would break into the progress line."""
    import transformers

    logging: Any = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
