"""Rewards and metrics, each against what it claims to measure."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pyloudnorm
import pytest

import rlkernel
from rlkernel_voice_rl import AudioBatch
from rlkernel_voice_rl.arrays import padded
from rlkernel_voice_rl.audio import noise, spectra
from rlkernel_voice_rl.metrics import dnsmos, intrusive, pretrained, wer
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.rewards.word_errors import WordErrors
from rlkernel_voice_rl.voices.piper.component import Piper
from tests.voice_rl import tiny

RATE, TEXT = 16_000, "The boat is on the lake."


@pytest.fixture(scope="module")
def speech():
    voice = Piper().load("en_US-ljspeech-medium", None)
    return spectra.resample(voice.speak([TEXT])[0], voice.sample_rate, RATE)


def scores(name, clips, references, **fields):
    batch = AudioBatch(
        audio=padded(clips),
        reference=padded(references),
        lengths=np.array([len(clip) for clip in clips]),
        sample_rate=RATE,
        hop=256,
        text=TEXT,
        **fields,
    )
    values = rlkernel.resolve("rewards", name).instance.compute_reward(batch)
    return values if values.ndim == 1 else (values * batch.mask).sum(1) / batch.mask.sum(1)


@pytest.mark.parametrize("name", ["fidelity", "intelligibility", "same_speaker", "speech_quality"])
@pytest.mark.slow
def test_a_reward_prefers_clean_speech_and_ignores_level_and_padding(speech, name):
    short = speech[:RATE]
    clips = [speech, speech + tiny.hiss(len(speech), level=0.1), short / 4, np.zeros_like(short)]
    clean, noisy, beside_longer, silent = scores(name, clips, [speech, speech, short, short])
    assert clean > max(noisy, silent) + 0.1
    assert beside_longer == pytest.approx(scores(name, [short], [short])[0], abs=1e-3)


@pytest.mark.slow
def test_intelligibility_depends_on_where_the_noise_lies(speech):
    rng, low = np.random.default_rng(0), np.linspace(0, 8000, 257) < 4500
    within, above = (noise.shaped(gains * 1.0, RATE, rng) for gains in (low, ~low))
    masked, clear = (
        scores("intelligibility", [speech], [speech], noise=n) for n in (within, above)
    )
    assert clear > masked + 0.2


def test_speaking_rate_is_best_at_its_target():
    clips = [tiny.hum(seconds) for seconds in (1, 2, 4)]  # Six words in two seconds is 180.
    assert scores("speaking_rate", clips, clips) == pytest.approx([-np.log(2), 0, -np.log(2)])


@pytest.mark.slow
def test_word_errors_counts_what_a_real_asr_model_misses(speech):
    lengths = np.array([len(speech), len(speech) // 3])
    batch = AudioBatch(
        audio=np.stack([speech] * 2), lengths=lengths, sample_rate=RATE, hop=256, text=TEXT
    )
    whole, cut_short = WordErrors("openai/whisper-tiny").compute_reward(
        SimpleNamespace(device="cpu"), batch
    )
    assert (whole, cut_short <= -0.5) == (0, True)


@pytest.mark.slow
def test_the_likelihood_falls_with_noise_and_is_whispers_own_on_a_full_window(speech):
    asr = ASRModel("openai/whisper-tiny", "cpu")
    noisy = [speech + tiny.hiss(len(speech), level=level) for level in (0, 0.2, 0.4)]
    clean, some, much = (asr.log_likelihood(each, RATE, "en", TEXT) for each in noisy)
    assert clean > some > much

    window = np.pad(speech, (0, 30 * RATE - len(speech)))
    inputs = asr._processor(audio=window, sampling_rate=RATE, text=f" {TEXT}", return_tensors="pt")
    tokens = inputs.labels[0, :-1]  # Four tokens of prompt, and the text.
    logits = asr._model(inputs.input_features, decoder_input_ids=tokens[None]).logits[0].detach()
    own = logits[3:-1].log_softmax(-1).gather(1, tokens[4:, None]).mean()
    assert asr.log_likelihood(window, RATE, "en", TEXT) == pytest.approx(float(own), abs=1e-4)
    with pytest.raises(rlkernel.InputError, match="too long for Whisper"):
        asr.log_likelihood(np.tile(window, 2), RATE, "en", TEXT)


@pytest.mark.parametrize(
    ("said", "heard", "language", "counts"),
    [
        ("Twenty red hats.", " 20 RED hats", "en", (0, 3)),
        ("The grey harbour theatre.", "the gray harbor theater", "en", (0, 4)),
        ("We analyze archeology.", "WE ANALYSE ARCHAEOLOGY", "en", (0, 3)),
        ("four hours", "for ours", "en", (2, 2)),
        ("one red hat", "one hat", "en", (1, 3)),
        ("red hat", "no " * 50, "en", (2, 2)),
        ("Un café !", "un cafe", "fr", (1, 6)),
        ("你好，世界", "你好世", "zh", (1, 4)),  # noqa: RUF001
    ],
)
def test_errors_are_counted(said, heard, language, counts):
    assert wer.count_errors(said, heard, language) == counts


@pytest.mark.parametrize("rate", [16_000, 22_050])
def test_loudness_is_that_of_bs_1770(rate):
    for audio in (tiny.hiss(2 * rate), tiny.hum(2, rate)):
        loudness = pyloudnorm.Meter(rate).integrated_loudness(
            spectra.normalise_loudness(audio, rate, -26)
        )
        assert loudness == pytest.approx(-26.691, abs=0.3)


@pytest.mark.slow
def test_the_matched_equaliser_recovers_a_fixed_filter(speech):
    tilted = spectra.filtered(speech, np.array([0.5, 2.0, 1.0, 0.3]))
    assert intrusive.si_sdr(speech, tilted) < 20
    assert intrusive.si_sdr(spectra.equalised([speech], like=[tilted])[0], tilted) > 30


@pytest.mark.slow
def test_dnsmos_on_one_hearing_is_near_its_makers_nine_seconds(speech):
    model = pretrained.weights("speechmos", "dnsmos_models/sig_bak_ovr.onnx")
    repeated = np.resize(spectra.normalise_loudness(speech, RATE, noise.SPEECH_LEVEL), (1, 144_160))
    (theirs,) = onnxruntime.InferenceSession(model).run(None, {"input_1": repeated})
    assert dnsmos.overall(speech, RATE) == pytest.approx(theirs[0, 2], abs=0.25)


@pytest.mark.parametrize("key", ["attn_implementation", "_attn_implementation"])
def test_a_models_config_cannot_choose_an_attention_kernel(judge, key):
    config = Path(shutil.copytree(judge, "model"), "config.json")
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {key: "absent/kernel"}), "utf-8")
    model = ASRModel("model", "cpu")._model
    assert (model.config._attn_implementation, model.use_kernels) == ("sdpa", False)
