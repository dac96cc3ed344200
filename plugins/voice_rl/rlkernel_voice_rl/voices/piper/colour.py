"""``filtered`` of ``audio/colour.py``, as nodes after a voice's decoder."""

import numpy as np
import onnx

from rlkernel_voice_rl import onnx_graphs
from rlkernel_voice_rl.audio import colour
from rlkernel_voice_rl.rl.actor import Shift

_EDGE, _REACH = colour.WINDOW - colour.HOP, colour.SMOOTHED_FRAMES // 2

_NODES = f"""
colour (plain, sid) => (output) {{
    shape = Shape (plain)
    audio = Reshape (plain, one_channel)
    spectra = Conv <strides = [{colour.HOP}], pads = [{_EDGE}, {colour.WINDOW}]> (audio, basis)
    squares = Mul (spectra, spectra)
    band_powers = Conv (squares, to_bands, floor)
    log_powers = Log (band_powers)

    wanted = Conv (log_powers, weight, bias)
    smooth = AveragePool <
        kernel_shape = [{colour.SMOOTHED_FRAMES}],
        pads = [{_REACH}, {_REACH}],
        count_include_pad = 1
    > (wanted)
    band_gains = Clip (smooth, least, most)
    log_gains = ConvTranspose (band_gains, to_bands)
    gains = Exp (log_gains)
    filtered = Mul (spectra, gains)

    before = ReduceL2 <axes = [1]> (spectra)
    after = ReduceL2 <axes = [1]> (filtered)
    divisor = Max (after, tiny)
    restoring = Div (before, divisor)
    restored = Mul (filtered, restoring)
    padded = ConvTranspose <strides = [{colour.HOP}], pads = [{_EDGE}, 0]> (restored, basis)
    length = Shape <start = -1> (plain)
    cut = Slice (padded, start, length, last)
    coloured = Clip (cut, lowest, highest)
    CHOOSE
    output = Reshape (chosen, shape)
}}
"""
_ONLY_SPEAKER = "chosen = Identity (coloured)"
_ONE_OF_SEVERAL = """
    as_rows = Constant <value = int64[3] {-1, 1, 1}> ()
    speakers = Reshape (sid, as_rows)
    is_chosen = Equal (speakers, speaker)
    chosen = Where (is_chosen, coloured, audio)
"""


def add_to(graph: onnx.GraphProto, shift: Shift, rate: int, speaker: int | None) -> None:
    """Filter the output with the gains that ``shift`` gives; of several speakers, for one."""
    prefix, output = f"tuned.{len(graph.node)}", graph.output[0].name
    maker = next(node for node in graph.node if output in node.output)
    maker.output[list(maker.output).index(output)] = f"{prefix}.plain"
    floats = {
        "basis": colour.basis()[:, None],
        "to_bands": colour.triangles(rate)[..., None],
        "floor": np.full(colour.BANDS, colour.FLOOR),
        "weight": shift.weight[..., None] / 2,  # A level is half of a log power.
        "bias": shift.bias,
        "least": -colour.MAX_GAIN,
        "most": colour.MAX_GAIN,
        "tiny": colour.FLOOR,
        "lowest": -1,
        "highest": 1,
    }
    constants = {name: np.array(value, np.float32) for name, value in floats.items()}
    integers = {"one_channel": [0, 1, -1], "start": [0], "last": [-1], "speaker": speaker}
    constants |= {k: np.array(each, np.int64) for k, each in integers.items() if each is not None}
    nodes = _NODES.replace("CHOOSE", _ONLY_SPEAKER if speaker is None else _ONE_OF_SEVERAL)
    onnx_graphs.add_nodes(graph, nodes, prefix, {"sid": "sid", "output": output}, constants)
