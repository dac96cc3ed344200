"""ONNX graph surgery: where a Piper model is split, and how a tuned one is assembled.

    ids ─► encoder ─► states ─► projection ─► mean, log std ─► latent ─► flow, decoder ─► audio
                         └────► duration predictor ─► log durations ─► durations ─┘

The cuts are found by following the graph, so a voice of any size is run by its own nodes.
"""

from collections.abc import Iterable, Mapping
from typing import Self

import attrs
import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from rlkernel_voice_rl import onnx_graphs
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.rl.actor import Shift

_WEIGHT, _BIAS = "enc_p.proj.weight", "enc_p.proj.bias"
_NOISE = "RandomNormalLike"


@attrs.frozen
class CutPoints:
    """The names of tensors inside a model, and the sizes of two of them."""

    states: str
    projected: str
    mean: str
    log_std: str
    duration_noise: str
    log_durations: str
    durations: str
    latent: str
    features: int
    channels: int

    @classmethod
    def find(cls, graph: onnx.GraphProto) -> Self:
        """Find the tensors in a graph, or raise a ``ValueError`` that says what it lacks."""
        users = (node for node in graph.node if _WEIGHT in node.input)
        projection = _first(users, "Conv", f"projection called {_WEIGHT}")
        halves = _first(
            onnx_graphs.downstream(graph, projection.output[0]), "Split", "Gaussian prior"
        )
        durations = _first(graph.node, "Ceil", "durations").output[0]
        noise = _first(onnx_graphs.downstream(graph, durations), _NOISE, "sampled latent").output[0]
        outputs, features, _ = _initializer(graph, _WEIGHT).dims
        return cls(
            projection.input[0],
            projection.output[0],
            halves.output[0],
            halves.output[1],
            _first(onnx_graphs.upstream(graph, durations), _NOISE, "sampled durations").output[0],
            _first(onnx_graphs.upstream(graph, durations), "Exp", "log durations").input[0],
            durations,
            _first(onnx_graphs.downstream(graph, noise), "Add", "sampled latent").output[0],
            features,
            outputs // 2,
        )


def embedding_sizes(graph: onnx.GraphProto) -> tuple[int | None, int | None]:
    """How many phonemes and speakers a model has, or ``None`` where its graph does not show."""
    rows = {tensor.name: tensor.dims[0] for tensor in graph.initializer if tensor.dims}
    lookups = (node.input for node in graph.node if node.op_type == "Gather")
    sizes = {ids: rows[table] for table, ids in lookups if table in rows}
    several = any(each.name == "sid" for each in graph.input)
    return sizes.get("input"), sizes.get("sid") if several else 1


def shift_sound(graph: onnx.GraphProto, cuts: CutPoints, shift: Shift, speaker: int | None) -> None:
    """Move the prior's mean. With one speaker, only two of the weights change."""
    rest = (0, cuts.channels)  # The projection's other half is the log std.
    shift = Shift(np.pad(shift.weight, [rest, (0, 0)]), np.pad(shift.bias, rest))
    if speaker is not None:
        add_branch(graph, cuts.states, cuts.projected, shift, speaker)
        return
    for name, change in [(_WEIGHT, shift.weight[..., None]), (_BIAS, shift.bias)]:
        tensor = _initializer(graph, name)
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) + change, name))


def splice(
    graph: onnx.GraphProto,
    text: str,
    constants: Mapping[str, ArrayLike],
    tensors: Mapping[str, str],
) -> None:
    """Insert nodes, written in ONNX's syntax, between the encoder and what reads it.

    They take ``ids``, ``sid``, ``log_durations``, ``states`` and the graph's ``tensors``. Their
    ``new_log_durations`` are then rounded to frames, and their ``new_states`` projected.
    """
    cuts, prefix = CutPoints.find(graph), f"tuned.{len(graph.node)}"
    given = {"ids": "input", "sid": "sid", **tensors}
    given |= {"log_durations": cuts.log_durations, "states": cuts.states}
    projection = _first((n for n in graph.node if cuts.projected in n.output), "Conv", "projection")
    exponential = _first(onnx_graphs.upstream(graph, cuts.durations), "Exp", "log durations")
    projection.input[0] = f"{prefix}.new_states"
    exponential.input[0] = f"{prefix}.new_log_durations"
    floats = {name: np.array(value, np.float32) for name, value in constants.items()}
    onnx_graphs.add_nodes(graph, text, prefix, given, floats)
    onnx_graphs.sort(graph)


def seed(graph: onnx.GraphProto) -> None:
    """Seed the graph's noise, so that two voices with the same durations share their timing."""
    for number, node in enumerate(node for node in graph.node if node.op_type == _NOISE):
        if not any(attribute.name == "seed" for attribute in node.attribute):
            node.attribute.append(helper.make_attribute("seed", number + 1.0))


def add_branch(
    graph: onnx.GraphProto, states: str, target: str, shift: Shift, speaker: int | None
) -> None:
    """Add ``shift(states)`` to ``target``; of several speakers, for one alone."""
    prefix = f"tuned.{len(graph.node)}"  # A tuned voice may be tuned again.
    index = next(i for i, node in enumerate(graph.node) if target in node.output)
    outputs = graph.node[index].output
    before = outputs[list(outputs).index(target)] = f"{prefix}.before"

    def constant(name: str, value: Array) -> str:
        graph.initializer.append(numpy_helper.from_array(value, f"{prefix}.{name}"))
        return f"{prefix}.{name}"

    def node(kind: str, *inputs: str, output: str = "") -> str:
        nonlocal index
        index += 1
        graph.node.insert(index, helper.make_node(kind, inputs, [output or f"{prefix}.{kind}"]))
        return str(graph.node[index].output[0])

    weights = constant("weight", shift.weight[..., None]), constant("bias", shift.bias)
    change = node("Conv", states, *weights)
    if speaker is not None:
        speakers = node("Reshape", "sid", constant("shape", np.array([-1, 1, 1], np.int64)))
        chosen = node("Equal", speakers, constant("speaker", np.array(speaker, np.int64)))
        change = node("Where", chosen, change, constant("zero", np.zeros((), np.float32)))
    node("Add", before, change, output=target)


def _first(nodes: Iterable[onnx.NodeProto], kind: str, meaning: str) -> onnx.NodeProto:
    for node in nodes:
        if node.op_type == kind:
            return node
    raise ValueError(f"its graph has no {meaning}")


def _initializer(graph: onnx.GraphProto, name: str) -> onnx.TensorProto:
    tensor: onnx.TensorProto
    for tensor in graph.initializer:
        if tensor.name == name:
            return tensor
    raise ValueError(f"its graph has no weight called {name}")
