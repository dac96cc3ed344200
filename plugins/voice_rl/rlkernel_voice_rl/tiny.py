"""Tiny voices, an ASR model and recordings for tests, and the tiny jobs that use them."""

import json
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import soundfile
from onnx import numpy_helper

from rlkernel_voice_rl.arrays import Array

RATE, HOP, FEATURES, CHANNELS = 16_000, 128, 6, 4
SENTENCES = [
    f"{a} {b}" for a in ("a red", "my old", "the wet") for b in ("fox", "jug", "van", "kite")
]

# Piper's inputs and the outline of its graph. Each latent channel is the level of one tone.
_GRAPH = """
<ir_version: 8, opset_import: ["" : 15], metadata_props: ["licence" : "CC0"]>
voice (int64[1, T] input, int64[1] input_lengths, float[3] scales {sid})
=> (float[1, 1, N] output) {{
    noise_scale, length_scale, noise_w = Split (scales)
    embedded = Gather (embedding, input)
    states = Transpose <perm = [0, 2, 1]> (embedded)
    projected = Conv (states, "enc_p.proj.weight", "enc_p.proj.bias")
    mean, log_std = Split <axis = 1> (projected)

    pair = Conv (states, to_pair)
    jitter = RandomNormalLike (pair)
    scaled_jitter = Mul (jitter, noise_w)
    jittered = Add (pair, scaled_jitter)
    log_durations = Conv (jittered, to_duration, usual_duration)
    raw = Exp (log_durations)
    stretched = Mul (raw, length_scale)
    durations = Ceil (stretched)
    ends = CumSum (durations, two)
    starts = Sub (ends, durations)
    total = ReduceSum <keepdims = 0> (durations)
    times = Range (zero, total, one)
    column = Reshape (times, as_column)
    begun = GreaterOrEqual (column, starts)
    unfinished = Less (column, ends)
    inside = And (begun, unfinished)
    path = Cast <to = 1> (inside)
    spread = Transpose <perm = [0, 2, 1]> (path)

    frame_mean = MatMul (mean, spread)
    frame_log_std = MatMul (log_std, spread)
    noise = RandomNormalLike (frame_mean)
    std = Exp (frame_log_std)
    wide = Mul (noise, std)
    offset = Mul (wide, noise_scale)
    latent = Add (frame_mean, offset)

    {levels}
    {waves}
    {output}
}}
"""
_ONE = "levels = Sigmoid (latent)"
_SEVERAL = "colour = Gather (speakers, sid)  own = Add (latent, colour)  levels = Sigmoid (own)"
_TONES = "waves = ConvTranspose <strides = [128]> (levels, tones)"
# Here the first channel is the level of a buzz, and the second its pitch.
_BUZZ = """
    level, height, unused, spare = Split <axis = 1> (levels)
    loudness = ConvTranspose <strides = [128]> (level, hold)
    heights = ConvTranspose <strides = [128]> (height, hold)
    octaves = Pow (octave, heights)
    steps = Mul (octaves, lowest)
    phase = CumSum (steps, two)
    phases = Mul (phase, orders)
    partials = Sin (phases)
    buzz = Conv (partials, partial_levels)
    waves = Mul (buzz, loudness)
"""
_STEADY = "output = Tanh (waves)"
_HISSING = "hiss = RandomUniformLike (waves)  output = Add (waves, hiss)"


def voice(folder: Path) -> dict[str, Any]:
    """Configure a job that tunes a voice of four tones."""
    (folder / "sentences.txt").write_text("\n".join(SENTENCES), "utf-8")
    trainer = {
        "use": "voice",
        "voice": str(save_voice(folder / "voice")),
        "data": str(folder / "sentences.txt"),
        "judge": save_recogniser(folder / "judge"),
        "test_share": 0.1,
        "validation_share": 0.2,
    }
    return {"trainer": trainer, "rewards": {"intelligibility": {}}, "losses": {"policy_kl": {}}}


def voice_style(folder: Path) -> dict[str, Any]:
    """Configure a job that tunes the sound, the pauses and the pace of a buzzing voice together."""
    config = voice(folder)
    lines = (f"{each.replace(' ', ', ', 1)}." for each in SENTENCES)
    (folder / "sentences.txt").write_text("\n".join(lines), "utf-8")
    save_voice(folder / "voice", pitched=True)
    config["trainer"] |= {"goal": "style", "guards": False}
    config["rewards"] |= {"pauses": {"comma": 0.4}, "speaking_rate": {"words_per_minute": 90}}
    return config


def enhance(folder: Path) -> dict[str, Any]:
    """Configure a job that trains an enhancer on five clips, with two updates of warm start."""
    env = {"use": "recordings", "data": save_recordings(folder / "recordings"), "test_share": 0.1}
    trainer = {"use": "enhance", "warm_start_updates": 2, "supervised_steps": 1}
    return {"env": env, "trainer": trainer, "rewards": {"fidelity": {}}}


def enhance_base(folder: Path) -> dict[str, Any]:
    """Configure a job that adapts spectral gating on five clips, beside a supervised control."""
    trainer = {"base": "spectral_gating", "supervised_control": True, "equaliser_passes": 0}
    return enhance(folder) | {"trainer": {"use": "enhance", **trainer}}


def save_voice(
    folder: Path | str,
    *,
    speakers: int = 1,
    language: str = "en_US",
    seed: int = 0,
    hissing: bool = False,
    pitched: bool = False,
) -> Path:
    """Write a voice that stock Piper runs, and return its path.

    A ``pitched`` one buzzes, and is silent at the start, at the end and at a full stop.
    """
    text = _GRAPH.format(
        sid=", int64[1] sid" * (speakers > 1),
        levels=_SEVERAL if speakers > 1 else _ONE,
        waves=_BUZZ if pitched else _TONES,
        output=_HISSING if hissing else _STEADY,
    )
    model, normal = onnx.parser.parse_model(text), np.random.default_rng(seed).normal
    weights = {
        "embedding": normal(size=(64, FEATURES)),
        "enc_p.proj.weight": normal(size=(2 * CHANNELS, FEATURES, 1))
        * np.repeat([0.5, 0.05], CHANNELS)[:, None, None],
        "enc_p.proj.bias": np.repeat([0.0, -1.0], CHANNELS),
        "to_pair": normal(size=(2, FEATURES, 1)) / 3,
        "to_duration": np.full((1, 2, 1), 0.1),
        "usual_duration": [1.2],
        "speakers": normal(size=(speakers, CHANNELS, 1)),
        "tones": 0.1 * np.sin(2 * np.pi * np.outer([2, 5, 12, 26], np.arange(HOP)) / HOP)[:, None],
        "zero": 0.0,
        "one": 1.0,
    }
    if pitched:
        weights |= _buzz_weights(weights)
    arrays = {name: np.array(value, np.float32) for name, value in weights.items()}
    arrays |= {"two": np.array(2), "as_column": np.array([1, -1, 1])}
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in arrays.items())
    file = Path(folder).absolute() / "tiny.onnx"
    file.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, file)
    symbols = "_^$ .,\N{COMBINING ACUTE ACCENT}" + string.ascii_lowercase
    settings = {
        "audio": {"sample_rate": RATE},
        "espeak": {"voice": language[:2]},
        "language": {"code": language},
        "inference": {"noise_scale": 0.667, "length_scale": 1, "noise_w": 0.8},
        "phoneme_type": "text",
        "phoneme_id_map": {symbol: [number] for number, symbol in enumerate(symbols)},
        "num_symbols": 64,
        "num_speakers": speakers,
        "speaker_id_map": {f"p{number}": number for number in range(speakers) if speakers > 1},
    }
    Path(f"{file}.json").write_text(json.dumps(settings), "utf-8")
    return file


def _buzz_weights(usual: dict[str, Any]) -> dict[str, Any]:
    embedding, projection = usual["embedding"].copy(), usual["enc_p.proj.weight"].copy()
    embedding[:, 0] = 1
    embedding[[1, 2, 4], 0] = -4
    projection[0], projection[1, 0], projection[CHANNELS:] = 2 * np.eye(FEATURES, 1), 0, 0
    orders = np.arange(1, 9)[None, :, None]
    return {
        "embedding": embedding,
        "enc_p.proj.weight": projection * np.array([1, 0.3, *[1] * 6])[:, None, None],
        "usual_duration": [1.6],
        "hold": np.ones((1, 1, HOP)),
        "octave": 2.0,
        "lowest": 2 * np.pi * 120 / RATE,
        "orders": orders,
        "partial_levels": 0.2 / orders,
    }


def save_recogniser(folder: Path) -> str:
    """Write a CTC model with random weights, and return its folder."""
    import torch
    import transformers as typed

    transformers: Any = typed
    folder.mkdir(exist_ok=True)
    letters = ["<pad>", "<unk>", "<s>", "</s>", "|", *string.ascii_lowercase]
    vocabulary = {each: n for n, each in enumerate(letters)}
    (folder / "vocab.json").write_text(json.dumps(vocabulary), "utf-8")
    tokenizer = transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json")
    transformers.Wav2Vec2Processor(
        transformers.Wav2Vec2FeatureExtractor(), tokenizer
    ).save_pretrained(folder)
    config = transformers.Wav2Vec2Config(
        vocab_size=len(letters),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=16,
        conv_dim=[8],
        conv_kernel=[800],
        conv_stride=[800],
        num_conv_pos_embeddings=4,
        num_conv_pos_embedding_groups=1,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        transformers.Wav2Vec2ForCTC(config).save_pretrained(folder)
    return str(folder)


def hum(seconds: float, rate: int = RATE, seed: int = 0) -> Array:
    """Make a speech-like signal: a buzz that comes and goes four times a second."""
    times, pitch = np.arange(round(seconds * rate)) / rate, 120 + 10 * seed
    buzz = sum(np.sin(2 * np.pi * pitch * k * times) / k for k in range(1, 12))
    return np.asarray(0.1 * buzz * np.maximum(0, np.sin(2 * np.pi * 4 * times + seed)), np.float32)


def hiss(shape: int | tuple[int, ...], seed: int = 0, level: float = 0.05) -> Array:
    return np.random.default_rng(seed).normal(0, level, shape).astype(np.float32)


def save_recordings(folder: Path | str, parts: Sequence[str] = ("noisy", "clean")) -> str:
    """Write five clips of different lengths, sample rates and formats."""
    kinds = [
        ("wav", 16_000, 1),
        ("flac", 44_100, 2),
        ("mp3", 22_050, 1),  # Not Ogg, whose bytes are random, and would move the split.
        ("wav", 8_000, 1),
        ("WAV", 48_000, 2),
    ]
    for seed, (suffix, rate, channels) in enumerate(kinds):
        clean = np.tile(hum(0.6 + seed / 20, rate, seed)[:, None], channels)
        for part in parts:
            file = Path(folder, part, f"clip{seed}.{suffix}")
            file.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(file, clean + (part != "clean") * hiss(clean.shape, seed), rate)
    return str(folder)
