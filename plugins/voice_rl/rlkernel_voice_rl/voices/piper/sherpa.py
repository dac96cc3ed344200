"""A Piper voice for sherpa-onnx, which reads no JSON and has its own settings."""

from pathlib import Path

import attrs
import numpy as np
import onnx

import rlkernel
from rlkernel_voice_rl import onnx_graphs
from rlkernel_voice_rl.voices.piper.files import InferenceSettings, PiperFiles, settings_file

TOKENS = "tokens.txt"

_DEFAULTS = InferenceSettings(noise_scale=0.667, length_scale=1, noise_w=0.8)
# By default sherpa-onnx cuts to a fifth any stretch of 0.2 s that stays within 0.01 of zero. A
# constant offset, which has no sound, lifts the pauses out of that band. It fades in and out.
_OFFSET, _FADE_SECONDS = 0.015, 0.03
_NODES = """
sherpa (scales, speech) => (own_scales, output) {
    own_scales = Mul (scales, factors)

    last_axis = Shape <start = -1> (speech)
    count = Squeeze (last_axis)
    indices = Range (zero, count, one)
    final = Sub (count, one)
    remaining = Sub (final, indices)
    from_an_end = Min (indices, remaining)
    samples = Cast <to = 1> (from_an_end)
    rising = Mul (samples, slope)
    lift = Min (rising, offset)
    lowered = Mul (speech, headroom)
    output = Add (lowered, lift)
}
"""


def convert(file: Path) -> None:
    """Rewrite a Piper voice in place, with ``tokens.txt`` instead of its JSON."""
    files = PiperFiles.read(file)
    settings, ids = files.settings, files.phoneme_ids
    is_espeak = settings.get("phoneme_type", "espeak") == "espeak"
    if not is_espeak or settings.get("vowel_clusters") or any(len(n) > 1 for n in ids.values()):
        raise rlkernel.InputError(
            "sherpa-onnx runs only those Piper voices that take espeak's phonemes, one id for each"
        )
    model = onnx.load_model_from_string(file.read_bytes())
    _keep_settings_and_pauses(model.graph, files)
    notes = {each.key: each.value for each in model.metadata_props} | {
        "model_type": "vits",
        "comment": "piper",
        "language": (settings.get("language") or {}).get("name_english", files.language),
        "voice": settings["espeak"]["voice"],
        "has_espeak": "1",
        "n_speakers": str(files.speakers),
        "sample_rate": str(files.sample_rate),
    }
    onnx.helper.set_model_props(model, notes)
    file.write_bytes(model.SerializeToString())
    symbols = [each for each in ids if len(each) == 1 and ids[each] and each.isprintable()]
    lines = "".join(f"{symbol} {ids[symbol][0]}\n" for symbol in symbols)
    file.with_name(TOKENS).write_text(lines, "utf-8", newline="\n")
    settings_file(file).unlink()


def _keep_settings_and_pauses(graph: onnx.GraphProto, files: PiperFiles) -> None:
    """Make sherpa-onnx's default settings stand for the voice's own, and lift its pauses."""
    output, speech = graph.output[0].name, "sherpa.speech"
    onnx_graphs.rewire(graph, {"scales": "sherpa.own_scales", output: speech})
    for node in graph.node:
        node.output[:] = [speech if name == output else name for name in node.output]
    floats = {
        "factors": np.divide(attrs.astuple(files.inference), attrs.astuple(_DEFAULTS)),
        "slope": _OFFSET / (_FADE_SECONDS * files.sample_rate),
        "offset": _OFFSET,
        "headroom": 1 - _OFFSET,
    }
    constants = {name: np.array(value, np.float32) for name, value in floats.items()}
    given = {"scales": "scales", "output": output}
    onnx_graphs.add_nodes(graph, _NODES, "sherpa", given, {"zero": 0, "one": 1, **constants})
    onnx_graphs.sort(graph)
