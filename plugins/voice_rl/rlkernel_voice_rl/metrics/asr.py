"""Speech recognition (ASR) by a Whisper or a CTC model. None of a model's own code is ever run."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
import torch

import rlkernel
import rlkernel.hub
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import spectra
from rlkernel_voice_rl.metrics import int8, wer

WINDOW_SECONDS = 30
"""The length of Whisper's input. A shorter clip is padded, and costs the same."""

_RATE = 16_000
_BATCH_SIZE = 12  # A hundred short sentences then make one batch.
_MAX_TOKENS = 440
_SILENCE_SECONDS = 2  # After a clip. With much less, Whisper's likelihoods become erratic.
_WHISPER_CODES = {"jv": "jw", "nb": "no", "fil": "tl"}  # Where they are not the standard ones.


class ASRModel:
    def __init__(self, name: str, device: str, *, quantised: bool = False) -> None:
        """A ``quantised`` Whisper runs in int8 on the CPU, which is quicker and nearly as good."""
        self.name, self.device, self._quantised = name, device, quantised
        self._config = self._fetch("AutoConfig")
        self._whisper = self._config.model_type == "whisper"

    def require_language(self, language: str) -> None:
        code = _WHISPER_CODES.get(language, language)
        if self._whisper and code != "en" and f"<|{code}|>" not in self._languages:
            raise rlkernel.InputError(
                f"the ASR model {self.name} does not know the language {language!r}; "
                "choose one that does"
            )

    def transcribe(
        self, clips: Sequence[Array], rate: int, language: str, expected: Sequence[str] = ()
    ) -> list[str]:
        """Transcribe each clip. One that is longer than a window is cut into pieces.

        The model never sees ``expected``. If it loops, it is stopped at half as long again as that.
        """
        counts = [len(self._processor.tokenizer.tokenize(text)) for text in expected]
        limit = min(_MAX_TOKENS, 10 + max(counts, default=_MAX_TOKENS) * 3 // 2)
        size = WINDOW_SECONDS * _RATE
        resampled = [spectra.resample(clip, rate, _RATE) for clip in clips]
        pieces = [[clip[i : i + size] for i in range(0, len(clip), size)] for clip in resampled]
        windows = [piece for each in pieces for piece in each]
        transcripts = self._transcribe_windows(windows, language, limit)
        texts = iter(list(rlkernel.track(transcripts, "Transcribing", len(windows))))
        return [" ".join(itertools.islice(texts, len(each))) for each in pieces]

    def error_rate(
        self, clips: Sequence[Array], rate: int, language: str, expected: Sequence[str]
    ) -> rlkernel.Score:
        """Measure the WER. A case is a whole clip, since errors within one are correlated."""
        pairs = zip(expected, self.transcribe(clips, rate, language, expected), strict=True)
        errors, words = np.transpose([wer.count_errors(*pair, language) for pair in pairs])
        return rlkernel.Score.of_mean(errors, words, percent=True, better="lower")

    @torch.no_grad()
    def log_likelihood(self, clip: Array, rate: int, language: str, text: str) -> float:
        """Return Whisper's mean log probability of the tokens of ``text``, given the clip."""
        if not self._whisper:
            raise rlkernel.InputError(f"the likelihood needs a Whisper model, and not {self.name}")
        tokenizer, model = self._processor.tokenizer, self._model
        tokenizer.set_prefix_tokens(**self._task(language), predict_timestamps=False)
        prompt = tokenizer.prefix_tokens
        said = tokenizer.encode(f" {text.strip()}", add_special_tokens=False)
        if round(len(clip) / rate) > WINDOW_SECONDS or len(said) > _MAX_TOKENS:
            raise rlkernel.InputError(f"{text[:40]!r}… is too long for Whisper to score; split it")
        tokens = torch.tensor(prompt + said, device=self.device)
        heard = self._encode(spectra.resample(clip, rate, _RATE))
        output = model(encoder_outputs=(heard,), decoder_input_ids=tokens[None], use_cache=False)
        logits = output.logits[0, len(prompt) - 1 : -1]
        return -float(torch.nn.functional.cross_entropy(logits, tokens[len(prompt) :]))

    def _encode(self, clip: Array) -> Any:
        """Run Whisper's encoder on the clip alone. Its own ``forward`` insists on a full window."""
        samples = min(len(clip) + _SILENCE_SECONDS * _RATE, WINDOW_SECONDS * _RATE)
        features = self._processor.feature_extractor(
            clip, sampling_rate=_RATE, max_length=samples, return_tensors="pt"
        ).input_features.to(self.device)
        encoder, gelu = self._model.get_encoder(), torch.nn.functional.gelu
        states = gelu(encoder.conv2(gelu(encoder.conv1(features)))).mT
        states = states + encoder.embed_positions.weight[: states.shape[1]]
        for layer in encoder.layers:
            states = layer(states, None)
        return encoder.layer_norm(states)

    def _transcribe_windows(
        self, windows: Sequence[Array], language: str, limit: int
    ) -> Iterator[str]:
        if not self._whisper:
            yield from map(self._decode_ctc, windows)
            return
        for start in range(0, len(windows), _BATCH_SIZE):
            yield from self._generate(windows[start : start + _BATCH_SIZE], language, limit)

    @torch.no_grad()
    def _decode_ctc(self, window: Array) -> str:
        if len(window) < _RATE // 10:  # Shorter than the model's first filters.
            return ""
        inputs = self._processor(audio=window, sampling_rate=_RATE, return_tensors="pt")
        return str(
            self._processor.decode(self._model(**inputs.to(self.device)).logits[0].argmax(-1))
        )

    @torch.no_grad()
    def _generate(self, windows: Sequence[Array], language: str, limit: int) -> list[str]:
        from transformers.modeling_outputs import BaseModelOutput

        inputs = self._processor(audio=list(windows), sampling_rate=_RATE, return_tensors="pt")
        options = {"max_new_tokens": limit, "num_beams": 1, **self._task(language)}
        encoder, features = self._model.get_encoder(), inputs.input_features.to(self.device)
        with _silenced():
            # One at a time is quicker on a CPU, since a window then stays in its cache.
            states = torch.cat([encoder(each[None]).last_hidden_state for each in features])
            heard = BaseModelOutput(cast("torch.FloatTensor", states))
            tokens = self._model.generate(encoder_outputs=heard, **options)
            return list(self._processor.batch_decode(tokens, skip_special_tokens=True))

    def _task(self, language: str) -> dict[str, str]:
        code = _WHISPER_CODES.get(language, language)
        return {"language": code, "task": "transcribe"} if self._languages else {}

    @functools.cached_property
    def _languages(self) -> dict[str, int]:
        """Whisper's language tokens. An English-only model has none."""
        return getattr(self._fetch("GenerationConfig"), "lang_to_id", None) or {}

    @functools.cached_property
    def _processor(self) -> Any:
        return self._fetch("AutoProcessor")

    @functools.cached_property
    def _model(self) -> Any:
        loader = "AutoModelForSpeechSeq2Seq" if self._whisper else "AutoModelForCTC"
        # transformers would download and run kernels from the hub: on a GPU, or if config.json
        # names one as its attention. None overrides that name, and picks torch's SDPA or eager.
        options = {"dtype": torch.float32, "use_kernels": False, "attn_implementation": None}
        model = self._fetch(loader, **options).to(self.device).eval()
        if self._quantised and self._whisper and self.device == "cpu":
            int8.quantise(model)
        return model

    def _fetch(self, loader: str, **options: Any) -> Any:
        import transformers  # It takes seconds.

        with (
            rlkernel.progress(f"Loading the ASR model {self.name}"),
            rlkernel.hub.fetching(self.name, what=f"the ASR model {self.name}"),
            # Loading draws random weights first, and when that happens must not matter.
            torch.random.fork_rng(devices=[]),
            _silenced(),
        ):
            load = getattr(transformers, loader).from_pretrained
            return load(self.name, trust_remote_code=False, **options)


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """Silence transformers' advice and bars, which would break into the progress line."""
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
